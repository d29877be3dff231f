#include "worker/run/run.h"

#include "common/base/shortage.h"
#include "common/base/thread.h"
#include "proto/link/turnstile.h"
#include "worker/run/arrivals.h"
#include "worker/run/meter.h"
#include "worker/run/phases.h"
#include "worker/run/totals.h"

#include <sched.h>

struct job_run {
    message *start;
    run_state state;
    lane *lanes;
    meter gauges;
    turnstile long_arrivals; /* the receiver's own */
    pthread_t *threads;
    size_t thread_count;
    atomic_size_t lanes_started, threads_running;
    int bell;
    shortage_alarm shortage;
    failure doom; /* why it cannot go on, unless its status is STATUS_OK; the service's own */

    pthread_mutex_t lock; /* guards the rest, and the state's phase */
    pthread_cond_t work, arrival;
    bool phase_open, phase_ending;
    size_t lanes_ended;
    queue surveys, tasks, arrivals;
};

static void report_failure(job_run *run, uint64_t unit, const failure *why)
{
    if (!run->state.cancelled)
        outbox_send(
            run->state.box, TO_MASTER,
            (message){.kind = MESSAGE_FAILED, .failed = {unit, why->status, bytes_copy(span_of(why->text))}});
}

static void *stop_thread(job_run *run)
{
    if (--run->threads_running == 0)
        bell_ring(run->bell);
    return NULL;
}

static void end_phase(job_run *run, lane *self)
{
    bool ok = phases_end_lane(self);
    lane_rest(self);
    if (ok) {
        pthread_mutex_lock(&run->lock);
        bool is_last = ++run->lanes_ended == run->state.limits.lanes;
        pthread_mutex_unlock(&run->lock);
        if (!is_last)
            return;
    }
    message ended = {.kind = MESSAGE_ENDED};
    if (!ok || !phases_end_run(&run->state, &ended.ended)) {
        report_failure(run, NO_UNIT, &self->context.why);
        return;
    }
    if (run->state.phases_begun == phase_count(run->state.plan))
        ended.ended.counts = totals_take(&run->state, run->lanes);
    pthread_mutex_lock(&run->lock);
    run->phase_open = run->phase_ending = false;
    pthread_mutex_unlock(&run->lock);
    outbox_send(run->state.box, TO_MASTER, ended);
}

/* Surveys go first: the master cannot hand out more chunks until they are answered. */
static message *next_task(job_run *run)
{
    return queue_pop(run->surveys.first ? &run->surveys : &run->tasks);
}

static void *lane_main(void *context)
{
    job_run *run = context;
    size_t index = run->lanes_started++;
    lane *self = &run->lanes[index];
    gauge *own = meter_attach(&run->gauges, index);
    shortage_watch(&run->shortage);
    /* Lanes compute for long stretches, and must not delay the threads that feed and drain them. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    size_t phases_ended = run->state.first_phase;
    pthread_mutex_lock(&run->lock);
    while (!run->state.cancelled) {
        message *task = next_task(run);
        if (!task && !(run->phase_ending && phases_ended < run->state.phases_begun)) {
            pthread_cond_wait(&run->work, &run->lock);
            continue;
        }
        pthread_mutex_unlock(&run->lock);
        own->is_busy = true;
        if (task) {
            if (!phases_do_task(self, task))
                report_failure(run, task->kind <= MESSAGE_SURVEY ? NO_UNIT : task->task.unit,
                               &self->context.why);
            message_free(task);
            lane_rest(self);
        } else {
            phases_ended++;
            end_phase(run, self);
        }
        own->is_busy = false;
        pthread_mutex_lock(&run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    return stop_thread(run);
}

static void give_credit(job_run *run, size_t member, uint64_t amount)
{
    outbox_send(run->state.box, member, (message){.kind = MESSAGE_CREDIT, .bytes = amount});
}

static void receive(job_run *run, message *arrival, bool is_timely)
{
    failure why;
    size_t size = buffer_span(arrival->payload).size, sender = arrival->peer.sender;
    bool ok = is_timely ? !size || arrivals_take(&run->state, arrival, &why)
                        : fail_damaged(&why, "they came after the end of their phase");
    message_free(arrival);
    if (!ok) {
        report_failure(run, NO_UNIT, &why);
        return;
    }
    if (size)
        give_credit(run, sender, size);
    size_t next = turnstile_pass(&run->long_arrivals, sender, size,
                                 turnstile_threshold(run->state.plan, run->state.members));
    if (next != NOBODY)
        give_credit(run, next, CREDIT_TURN);
}

static void *receiver_main(void *context)
{
    job_run *run = context;
    gauge *own = meter_attach(&run->gauges, run->state.limits.lanes);
    shortage_watch(&run->shortage);
    pthread_mutex_lock(&run->lock);
    while (!run->state.cancelled) {
        /* Another worker may hear of a new phase before this one does. */
        if (!run->arrivals.first || ((message *)run->arrivals.first)->peer.phase >= run->state.phases_begun) {
            pthread_cond_wait(&run->arrival, &run->lock);
            continue;
        }
        message *arrival = queue_pop(&run->arrivals);
        bool is_timely = arrival->peer.phase + 1 == run->state.phases_begun;
        pthread_mutex_unlock(&run->lock);
        own->is_busy = true;
        receive(run, arrival, is_timely);
        own->is_busy = false;
        pthread_mutex_lock(&run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    return stop_thread(run);
}

static void start_threads(job_run *run)
{
    size_t lanes = run->state.limits.lanes, wanted = lanes + (run->state.members > 1);
    run->threads = allocate(wanted, sizeof *run->threads);
    for (size_t *next = &run->thread_count; *next < wanted; ++*next) {
        run->threads_running++;
        if (!thread_try(&run->threads[*next], *next < lanes ? "lane" : "receiver",
                        *next < lanes ? lane_main : receiver_main, run, &run->doom)) {
            stop_thread(run);
            return;
        }
    }
}

job_run *run_start(message *start, keepsake *kept, size_t granted_bytes, const worker_settings *settings,
                   int bell)
{
    job_run *run = allocate(1, sizeof *run);
    *run = (job_run){.start = start,
                     .bell = bell,
                     .shortage = {.cancelled = &run->state.cancelled, .bell = bell},
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .work = PTHREAD_COND_INITIALIZER,
                     .arrival = PTHREAD_COND_INITIALIZER};
    run_state_init(&run->state, start, granted_bytes, settings, bell);
    keepsake_restore(kept, &run->state);
    run->gauges = meter_new(run->state.limits.lanes);
    run->lanes = allocate(run->state.limits.lanes, sizeof *run->lanes);
    for (size_t i = 0; i < run->state.limits.lanes; i++)
        lane_init(&run->lanes[i], &run->state);
    shortage_enlist(&run->shortage);
    start_threads(run);
    return run;
}

static bool begin_phase(job_run *run, const begin_message *begin)
{
    if (run->phase_open || begin->phase != run->state.phases_begun ||
        begin->phase >= phase_count(run->state.plan))
        return false;
    run->state.step = phase_at(run->state.plan, begin->phase);
    if (!phases_begin(&run->state, begin))
        return false;
    outbox_set_phase(run->state.box, begin->phase);
    run->state.phases_begun++;
    run->phase_open = true;
    run->lanes_ended = 0;
    run->state.next_claim = 0;
    pthread_cond_signal(&run->arrival);
    return true;
}

/* The queue in which a message waits, or NULL if it is dealt with. */
static queue *sort_message(job_run *run, const message *content, bool *ok)
{
    bool takes_tasks = run->phase_open && !run->phase_ending;
    switch (content->kind) {
    case MESSAGE_BEGIN:
        *ok = begin_phase(run, &content->begin);
        return NULL;
    case MESSAGE_END:
        *ok = takes_tasks;
        run->phase_ending |= takes_tasks;
        pthread_cond_broadcast(&run->work);
        return NULL;
    case MESSAGE_REACH:
    case MESSAGE_SURVEY:
    case MESSAGE_CHUNK:
    case MESSAGE_PARTITION:
        *ok = takes_tasks && phases_accepts(&run->state, content);
        if (*ok && content->kind != MESSAGE_PARTITION)
            run_objects_expect(run->state.objects,
                               &run->state.plan->tables[phase_table(run->state.plan, run->state.step)].format,
                               content);
        return content->kind <= MESSAGE_SURVEY ? &run->surveys : &run->tasks;
    case MESSAGE_TICKET:
        *ok = run_objects_take_ticket(run->state.objects, &content->ticket) || run->state.cancelled;
        return NULL;
    case MESSAGE_BATCH:
    case MESSAGE_REPLICA:
    case MESSAGE_MARKS:
    case MESSAGE_CENSUS:
        *ok = content->peer.sender < run->state.members && content->peer.sender != run->state.member;
        return &run->arrivals;
    default:
        *ok = false;
        return NULL;
    }
}

bool run_deliver(job_run *run, message *content)
{
    bool ok = false;
    pthread_mutex_lock(&run->lock);
    shortage_watch(&run->shortage);
    queue *waiting = run_doom(run) ? NULL : sort_message(run, content, &ok);
    shortage_watch(NULL);
    if (ok && waiting)
        queue_push(waiting, &content->link);
    pthread_mutex_unlock(&run->lock);
    if (ok && waiting)
        pthread_cond_signal(waiting == &run->arrivals ? &run->arrival : &run->work);
    else
        message_free(content);
    return ok || run_doom(run);
}

void run_condemn(job_run *run, const failure *why)
{
    if (!run_doom(run))
        run->doom = *why;
    bell_ring(run->bell);
}

const failure *run_doom(job_run *run)
{
    if (run->doom.status == STATUS_OK && run->shortage.is_raised)
        fail(&run->doom, STATUS_SYSTEM, OUT_OF_MEMORY_TEXT);
    return run->doom.status == STATUS_OK ? NULL : &run->doom;
}

void run_cancel(job_run *run)
{
    pthread_mutex_lock(&run->lock);
    run->state.cancelled = true;
    pthread_cond_broadcast(&run->work);
    pthread_cond_broadcast(&run->arrival);
    pthread_mutex_unlock(&run->lock);
    outbox_close(run->state.box);
    run_objects_wake(run->state.objects);
}

const message *run_start_message(const job_run *run)
{
    return run->start;
}

outbox *run_outbox(const job_run *run)
{
    return run->state.box;
}

effort run_measure(job_run *run, uint64_t now_ms)
{
    pthread_mutex_lock(&run->lock);
    bool has_queue = run->tasks.first || run->surveys.first || run->phase_ending;
    pthread_mutex_unlock(&run->lock);
    return meter_read(&run->gauges, run->state.box, has_queue, now_ms);
}

keepsake *run_take_keepsake(job_run *run, const start_message *next)
{
    return keepsake_take(&run->state, &run->start, next);
}

bool run_has_begun(const job_run *run)
{
    return run->state.phases_begun > run->state.first_phase;
}

bool run_has_begun_scan(const job_run *run)
{
    return run_has_begun(run) && run->state.step.kind >= PHASE_SCAN;
}

bool run_has_stopped(const job_run *run)
{
    return run->threads_running == 0;
}

void run_free(job_run *run)
{
    run_cancel(run);
    for (size_t i = 0; i < run->thread_count; i++)
        pthread_join(run->threads[i], NULL);
    for (size_t i = 0; i < run->state.limits.lanes; i++)
        lane_free(&run->lanes[i]);
    shortage_delist(&run->shortage);
    run_state_free(&run->state);
    message_queue_clear(&run->surveys);
    message_queue_clear(&run->tasks);
    message_queue_clear(&run->arrivals);
    turnstile_clear(&run->long_arrivals);
    message_free(run->start);
    meter_free(&run->gauges);
    free(run->lanes);
    free(run->threads);
    free(run);
}
