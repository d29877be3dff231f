#include "worker/run/run.h"

#include "common/base/thread.h"
#include "worker/run/lane.h"
#include "worker/run/phases.h"

#include <sched.h>
#include <stdlib.h>

static void report_failure(job_run *run, uint64_t unit, const failure *why)
{
    if (!run_is_cancelled(run))
        post_send(run->office, TO_MASTER,
                  (message){.kind = MESSAGE_FAILED,
                            .unit = unit,
                            .status = why->status,
                            .text = bytes_copy(span_of(why->text))});
}

static void *stop_thread(job_run *run)
{
    if (--run->threads_running == 0)
        bell_ring(run->bell);
    return NULL;
}

static void end_phase(lane *self)
{
    job_run *run = self->run;
    bool ok = phases_end_lane(self);
    lane_rest(self);
    if (ok) {
        pthread_mutex_lock(&run->lock);
        bool is_last = ++run->lanes_ended == run->limits.lanes;
        pthread_mutex_unlock(&run->lock);
        if (!is_last)
            return;
    }
    message ended = {.kind = MESSAGE_ENDED};
    if (!ok || !phases_end_run(run, &ended)) {
        report_failure(run, NO_UNIT, &self->why);
        return;
    }
    pthread_mutex_lock(&run->lock);
    run->phase_open = run->phase_ending = false;
    pthread_mutex_unlock(&run->lock);
    post_send(run->office, TO_MASTER, ended);
}

/* Surveys go first: the master cannot hand out more chunks until they are answered. */
static message *next_task(job_run *run)
{
    return message_queue_pop(run->surveys.first ? &run->surveys : &run->tasks);
}

static void *lane_main(void *context)
{
    lane *self = context;
    job_run *run = self->run;
    /* Lanes compute for long stretches, and must not delay the threads that feed and drain them. */
    pthread_setschedparam(pthread_self(), SCHED_BATCH, &(struct sched_param){0});
    size_t phases_ended = 0;
    pthread_mutex_lock(&run->lock);
    while (!run_is_cancelled(run)) {
        message *task = next_task(run);
        if (!task && !(run->phase_ending && phases_ended < run->phases_begun)) {
            pthread_cond_wait(&run->work, &run->lock);
            continue;
        }
        pthread_mutex_unlock(&run->lock);
        if (task) {
            if (!phases_do_task(self, task))
                report_failure(run, task->kind == MESSAGE_SURVEY ? NO_UNIT : task->unit, &self->why);
            message_free(task);
            lane_rest(self);
        } else {
            phases_ended++;
            end_phase(self);
        }
        pthread_mutex_lock(&run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    return stop_thread(run);
}

static void give_credit(job_run *run, size_t member, uint64_t amount)
{
    post_send(run->office, member, (message){.kind = MESSAGE_CREDIT, .bytes = amount});
}

static void receive(job_run *run, message *arrival, bool is_timely)
{
    failure why;
    size_t size = buffer_span(arrival->payload).size, sender = arrival->sender;
    bool ok = is_timely ? !size || phases_receive(run, arrival, &why) : fail_damaged(&why);
    message_free(arrival);
    if (!ok) {
        report_failure(run, NO_UNIT, &why);
        return;
    }
    if (size)
        give_credit(run, sender, size);
    size_t next =
        turnstile_pass(&run->long_arrivals, sender, size, turnstile_threshold(run->plan, run->members));
    if (next != NOBODY)
        give_credit(run, next, CREDIT_TURN);
}

static void *receiver_main(void *context)
{
    job_run *run = context;
    pthread_mutex_lock(&run->lock);
    while (!run_is_cancelled(run)) {
        /* Another worker may hear of a new phase before this one does. */
        if (!run->arrivals.first || run->arrivals.first->phase >= run->phases_begun) {
            pthread_cond_wait(&run->arrival, &run->lock);
            continue;
        }
        message *arrival = message_queue_pop(&run->arrivals);
        bool is_timely = arrival->phase + 1 == run->phases_begun;
        pthread_mutex_unlock(&run->lock);
        receive(run, arrival, is_timely);
        pthread_mutex_lock(&run->lock);
    }
    pthread_mutex_unlock(&run->lock);
    return stop_thread(run);
}

job_run *run_start(message *start, size_t granted_bytes, const worker_settings *settings, int bell)
{
    job_run *run = allocate(1, sizeof *run);
    *run = (job_run){.start = start,
                     .plan = &start->plan,
                     .member = start->member,
                     .members = start->member_count,
                     .settings = settings,
                     .bell = bell,
                     .limits = grant_divide(granted_bytes, settings->threads, &start->plan),
                     .long_row_lock = PTHREAD_MUTEX_INITIALIZER,
                     .tally_lock = PTHREAD_MUTEX_INITIALIZER,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .work = PTHREAD_COND_INITIALIZER,
                     .arrival = PTHREAD_COND_INITIALIZER};
    run->office =
        post_new(bell, run->members, run->plan->window_bytes, run->limits.transit_bytes / run->members + 1,
                 turnstile_threshold(run->plan, run->members));
    phases_prepare(run);
    run->lanes = allocate(run->limits.lanes, sizeof *run->lanes);
    run->threads_running = run->thread_count = run->limits.lanes + (run->members > 1);
    run->threads = allocate(run->thread_count, sizeof *run->threads);
    for (size_t i = 0; i < run->limits.lanes; i++) {
        lane_init(&run->lanes[i], run);
        run->threads[i] = thread_start("lane", lane_main, &run->lanes[i]);
    }
    if (run->members > 1)
        run->threads[run->limits.lanes] = thread_start("receiver", receiver_main, run);
    return run;
}

static bool begin_phase(job_run *run, const message *begin)
{
    if (run->phase_open || begin->phase != run->phases_begun || begin->phase >= phase_count(run->plan))
        return false;
    run->step = phase_at(run->plan, begin->phase);
    if (!phases_begin(run, begin))
        return false;
    run->phases_begun++;
    run->phase_open = true;
    run->lanes_ended = 0;
    run->next_claim = 0;
    pthread_cond_signal(&run->arrival);
    return true;
}

/* The queue in which a message waits, or NULL if it is dealt with. */
static message_queue *sort_message(job_run *run, const message *content, bool *ok)
{
    bool takes_tasks = run->phase_open && !run->phase_ending;
    switch (content->kind) {
    case MESSAGE_BEGIN:
        *ok = begin_phase(run, content);
        return NULL;
    case MESSAGE_END:
        *ok = takes_tasks;
        run->phase_ending |= takes_tasks;
        pthread_cond_broadcast(&run->work);
        return NULL;
    case MESSAGE_SURVEY:
    case MESSAGE_CHUNK:
    case MESSAGE_PARTITION:
        *ok = takes_tasks && phases_accepts(run, content);
        return content->kind == MESSAGE_SURVEY ? &run->surveys : &run->tasks;
    case MESSAGE_BATCH:
    case MESSAGE_REPLICA:
    case MESSAGE_MARKS:
        *ok = content->sender < run->members && content->sender != run->member;
        return &run->arrivals;
    default:
        *ok = false;
        return NULL;
    }
}

bool run_deliver(job_run *run, message *content)
{
    bool ok;
    pthread_mutex_lock(&run->lock);
    message_queue *queue = sort_message(run, content, &ok);
    if (ok && queue)
        message_queue_push(queue, content);
    pthread_mutex_unlock(&run->lock);
    if (ok && queue)
        pthread_cond_signal(queue == &run->arrivals ? &run->arrival : &run->work);
    else
        message_free(content);
    return ok;
}

void run_cancel(job_run *run)
{
    pthread_mutex_lock(&run->lock);
    run->cancelled = true;
    pthread_cond_broadcast(&run->work);
    pthread_cond_broadcast(&run->arrival);
    pthread_mutex_unlock(&run->lock);
    post_close(run->office);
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
    for (size_t i = 0; i < run->limits.lanes; i++)
        lane_free(&run->lanes[i]);
    phases_free(run);
    message_queue_clear(&run->surveys);
    message_queue_clear(&run->tasks);
    message_queue_clear(&run->arrivals);
    turnstile_clear(&run->long_arrivals);
    post_free(run->office);
    message_free(run->start);
    free(run->lanes);
    free(run->threads);
    free(run);
}
