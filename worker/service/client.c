#include "worker/service/client.h"

#include "common/base/descriptors.h"
#include "common/base/machine.h"
#include "common/base/shortage.h"
#include "common/base/thread.h"
#include "proto/plan/grant.h"
#include "worker/service/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* The master's connection, and a few spill files, tables and parts. */
enum { DESCRIPTORS_FOR_FILES = 8 };
/* What a job's threads may still take before they see that it is cancelled. */
#define RESERVE_BYTES (64 * MIB)
#define RESERVE_FOR_A_THREAD_BYTES (8 * MIB)

static void tell_master(client *self, message *content)
{
    content->epoch = self->epoch;
    if (!channel_send(&self->master, content))
        client_drop(self, "its master is gone");
}

client *client_new(worker_state *worker, const link_route *route, const message *hello)
{
    client *self = allocate(1, sizeof *self);
    *self = (client){worker,
                     {.link = worker->listener, .route = *route, .job_id = hello->job_id},
                     size_max(hello->timeout_ms, 1),
                     .since_seconds = clock_seconds()};
    channel_accept(&self->master, hello);
    /* A limit can change while the worker runs. */
    uint64_t allowed = worker->settings->embedded ? UINT64_MAX : machine_allowance().milli_cpus;
    worker->facts.milli_cpus = size_min(allowed, 1000 * (uint64_t)worker->facts.threads);
    worker->facts.reads_files = worker->settings->files.data_dir_count || worker->settings->files.urls.count;
    self->process_us = clock_process_us();
    tell_master(self, &(message){.kind = MESSAGE_WELCOME, .worker = worker->facts});
    return self;
}

static void cancel_run(client *self)
{
    if (self->others)
        run_cancel(self->run);
    peers_free(self->others);
    self->others = NULL;
    message_free(self->start);
    self->start = NULL;
}

void client_drop(client *self, const char *reason)
{
    if (!self->end)
        self->end = reason;
}

static void give_back_grant(client *self)
{
    self->worker->facts.free_bytes += self->granted_bytes;
    self->worker->facts.jobs -= self->granted_bytes != 0;
    self->granted_bytes = 0;
}

/* A job gets at most half of what is free, so that the next master need not wait for it. One that gets
 * nothing gives back what other workers granted it before it asks again, so jobs never wait for each other in
 * a ring. */
static void grant_memory(client *self, uint64_t wanted_bytes)
{
    worker_facts *facts = &self->worker->facts;
    give_back_grant(self);
    size_t most = facts->free_bytes, least = grant_least_bytes(facts->memory_bytes);
    if (!self->worker->settings->embedded && most >= 2 * least)
        most /= 2;
    if (wanted_bytes && most >= least) {
        self->granted_bytes = size_clamp(wanted_bytes, least, most);
        facts->free_bytes -= self->granted_bytes;
        facts->jobs++;
    }
    if (wanted_bytes && !self->granted_bytes)
        self->worker->refused_ms = clock_ms();
    if (wanted_bytes)
        tell_master(self, &(message){.kind = MESSAGE_GRANT, .bytes = self->granted_bytes});
}

static bool take_start(client *self, message *start)
{
    cancel_run(self);
    if (!self->granted_bytes || start->epoch <= self->epoch ||
        start->start.member >= start->start.member_count ||
        start->start.terms.share_count != start->start.member_count || !job_is_sound(&start->start.plan)) {
        message_free(start);
        return false;
    }
    self->start = start;
    self->epoch = start->epoch;
    return true;
}

static void take_goodbye(client *self, exit_status status)
{
    static const char *const endings[] = {"done", "failed on its input", "cancelled", "failed"};
    self->is_done = status == STATUS_OK;
    client_drop(self, endings[status]);
}

/* Those that are dealt with at once. */
static bool take_notice(client *self, const message *content)
{
    if (content->kind == MESSAGE_RESERVE && !self->epoch)
        grant_memory(self, content->bytes);
    else if (content->kind == MESSAGE_GOODBYE)
        take_goodbye(self, content->status);
    else if (content->kind == MESSAGE_CREDIT && self->others && content->epoch == self->epoch)
        outbox_credit(run_outbox(self->run), TO_MASTER, content->bytes);
    else
        return content->kind == MESSAGE_HEARTBEAT || content->kind == MESSAGE_CREDIT;
    return true;
}

void client_deliver(client *self, message *content)
{
    bool ok = !self->end && channel_accept(&self->master, content);
    if (ok && content->kind == MESSAGE_START) {
        ok = take_start(self, content);
    } else if (ok && content->kind >= MESSAGE_BEGIN && content->kind <= MESSAGE_END && self->others) {
        ok = run_deliver(self->run, content);
    } else {
        ok = ok && take_notice(self, content);
        message_free(content);
    }
    if (!ok)
        client_drop(self, "its master broke the protocol");
}

/* The master tells of a job's input. What this machine lacked is for its own log too. */
static void log_failure(const client *self, const failed_message *failed)
{
    if (failed->status == STATUS_SYSTEM && !self->worker->settings->embedded)
        log_line("job %016" PRIx64 ": %s", self->master.job_id, (const char *)failed->text.data);
}

static void tell_failure(client *self, const failure *why)
{
    message failed = {.kind = MESSAGE_FAILED,
                      .failed = {NO_UNIT, why->status, bytes_copy(span_of(why->text))}};
    log_failure(self, &failed.failed);
    tell_master(self, &failed);
    bytes_free(&failed.failed.text);
}

static void empty_outbox(client *self)
{
    queue waiting = outbox_collect(run_outbox(self->run));
    const failure *doom = run_doom(self->run);
    if (doom)
        message_queue_clear(&waiting);
    if (doom && !self->is_doomed) {
        /* Its links stay open until the master ends the job, or the other workers would call this one lost.
         */
        run_cancel(self->run);
        tell_failure(self, doom);
        self->is_doomed = true;
    }
    for (message *content; (content = queue_pop(&waiting));) {
        if (content->destination != TO_MASTER) {
            peers_send(self->others, content);
            continue;
        }
        if (content->kind == MESSAGE_DONE) {
            self->rows_mapped += content->done.rows_mapped;
            self->rows_out += content->done.rows_out;
        }
        if (content->kind == MESSAGE_FAILED)
            log_failure(self, &content->failed);
        tell_master(self, content);
        message_free(content);
    }
}

/* Links open later, when a lack would look like a fault of the worker at the other end. */
static void promise_descriptors(client *self)
{
    worker_state *worker = self->worker;
    size_t others = run_start_message(self->run)->start.member_count - 1;
    size_t wanted = others * (DESCRIPTORS_TO_CALL + DESCRIPTORS_TO_ANSWER) + DESCRIPTORS_FOR_FILES;
    worker->free_descriptors += self->descriptors;
    self->descriptors = wanted <= worker->free_descriptors ? wanted : 0;
    worker->free_descriptors -= self->descriptors;
    if (self->descriptors)
        return;
    char *what = string_printf("a job of %zu workers%s", others + 1,
                               worker->facts.jobs > 1 ? " beside the others" : "");
    failure why;
    fail_for_descriptors(what, wanted, worker->free_descriptors, &why);
    run_condemn(self->run, &why);
    free(what);
}

static void start_run(client *self)
{
    worker_state *worker = self->worker;
    if (!keepsake_suits(self->kept, &self->start->start)) {
        client_drop(self, "its master broke the protocol");
        return;
    }
    if (!worker->settings->embedded &&
        !shortage_keep_reserve(RESERVE_BYTES + worker->settings->threads * RESERVE_FOR_A_THREAD_BYTES)) {
        cancel_run(self);
        tell_failure(self, &(failure){STATUS_SYSTEM, OUT_OF_MEMORY_TEXT});
        return;
    }
    self->run = run_start(self->start, self->kept, self->granted_bytes, worker->settings, worker->bell);
    keepsake_free(self->kept);
    self->kept = NULL;
    self->others = peers_new(worker->net, worker->listener, self->run, self->timeout_ms);
    self->start = NULL;
    self->rows_mapped = self->rows_out = 0;
    self->is_doomed = false;
    if (!worker->settings->embedded)
        promise_descriptors(self);
    tell_master(self, &(message){.kind = MESSAGE_READY});
}

int client_patience_ms(const client *self)
{
    return self->worker->settings->embedded ? -1 : (int)heartbeat_interval_ms(self->timeout_ms);
}

/* A master whose machine still answers is suspended, and keeps its job until another needs the memory. */
static bool must_give_up_on_master(const client *self, uint64_t now_ms)
{
    /* The master decides who is lost, so it must be the first to lose patience. */
    uint64_t patience_ms = 3 * self->timeout_ms, due_ms = self->master.heard_ms + patience_ms;
    return now_ms > due_ms && ((self->granted_bytes && self->worker->refused_ms > due_ms) ||
                               link_watch_host_is_gone(&self->master.route, patience_ms));
}

/* A run that was cancelled counts too: if it is stuck, the next epoch cannot start. */
static effort measure_effort(client *self, uint64_t now_ms)
{
    effort spent =
        self->run && !self->is_cleaning && !self->is_cleaned ? run_measure(self->run, now_ms) : (effort){0};
    uint64_t process_us = clock_process_us();
    spent.cpu_us =
        size_max(spent.work_us, (process_us - self->process_us) / size_max(self->worker->facts.jobs, 1));
    self->process_us = process_us;
    return spent;
}

static void keep_time(client *self, uint64_t now_ms)
{
    link_watch_listen(&self->watch, &self->master.route, now_ms, &self->master.heard_ms);
    if (must_give_up_on_master(self, now_ms)) {
        client_drop(self, "its master is silent");
        self->last_status = STATUS_SYSTEM;
    }
    if (now_ms >= self->beat_ms) {
        self->beat_ms = now_ms + heartbeat_interval_ms(self->timeout_ms);
        tell_master(self, &(message){.kind = MESSAGE_HEARTBEAT, .spent = measure_effort(self, now_ms)});
        /* Files and idle callers take descriptors too, and libzmq does not say that it missed a call. */
        failure why;
        if (self->others && run_start_message(self->run)->start.member_count > 1 &&
            !descriptors_are_spare(&why))
            run_condemn(self->run, &why);
    }
}

/* Closing large temporary files can take the disk longer than any master would wait for a heartbeat. */
static void *clean_up(void *context)
{
    client *self = context;
    run_free(self->run);
    self->is_cleaned = true;
    bell_ring(self->worker->bell);
    return NULL;
}

static void finish_cleaning(client *self)
{
    if (self->is_cleaning)
        pthread_join(self->cleaner, NULL);
    self->run = NULL;
    self->is_cleaned = self->is_cleaning = false;
}

bool client_tend(client *self, uint64_t now_ms)
{
    if (self->others && !self->is_doomed)
        peers_tend(self->others, now_ms);
    if (self->others)
        empty_outbox(self);
    if (!self->worker->settings->embedded)
        keep_time(self, now_ms);
    if (self->end)
        cancel_run(self);
    if (self->is_cleaned)
        finish_cleaning(self);
    if (self->run && !self->others && !self->is_cleaning && run_has_stopped(self->run)) {
        self->kept = self->start ? run_take_keepsake(self->run, &self->start->start) : NULL;
        self->is_cleaning = thread_try(&self->cleaner, "cleaner", clean_up, self, &(failure){0});
        if (!self->is_cleaning)
            clean_up(self);
    }
    if (self->start && !self->run)
        start_run(self);
    return self->run || !self->end;
}

void client_free(client *self)
{
    cancel_run(self);
    if (self->is_cleaning)
        finish_cleaning(self);
    else if (self->run)
        run_free(self->run);
    keepsake_free(self->kept);
    give_back_grant(self);
    self->worker->free_descriptors += self->descriptors;
    if (self->epoch && !self->worker->settings->embedded)
        log_line("job %016" PRIx64 ": %s after %.3f s, %" PRIu64 " rows mapped, %" PRIu64 " rows out",
                 self->master.job_id, self->end, clock_seconds() - self->since_seconds, self->rows_mapped,
                 self->rows_out);
    tell_master(self, &(message){.kind = MESSAGE_GOODBYE, .status = self->last_status});
    free(self);
}
