#include "worker/service/client.h"

#include "common/base/thread.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void tell_master(tenant *guest, message *content)
{
    content->epoch = guest->epoch;
    if (!channel_send(&guest->master, content))
        tenant_evict(guest, "its master is gone");
}

tenant *tenant_new(premises *host, const link_route *route, const message *hello)
{
    tenant *guest = allocate(1, sizeof *guest);
    *guest = (tenant){host,
                      {.link = host->listener, .route = *route, .job_id = hello->job_id},
                      size_max(hello->timeout_ms, 1),
                      .since_seconds = clock_seconds()};
    channel_accept(&guest->master, hello);
    tell_master(guest, &(message){.kind = MESSAGE_WELCOME, .worker = host->facts});
    return guest;
}

static void cancel_run(tenant *guest)
{
    if (guest->others)
        run_cancel(guest->run);
    peers_free(guest->others);
    guest->others = NULL;
    message_free(guest->start);
    guest->start = NULL;
}

void tenant_evict(tenant *guest, const char *reason)
{
    if (!guest->end)
        guest->end = reason;
}

static void give_back_grant(tenant *guest)
{
    guest->host->facts.free_bytes += guest->granted_bytes;
    guest->host->facts.jobs -= guest->granted_bytes != 0;
    guest->granted_bytes = 0;
}

/* A job gets at most half of what is free, so that the next master need not wait for it. One that gets
 * nothing gives back what other workers granted it before it asks again, so jobs never wait for each other in
 * a ring. */
static void grant_memory(tenant *guest, uint64_t wanted_bytes)
{
    worker_facts *facts = &guest->host->facts;
    give_back_grant(guest);
    size_t most = facts->free_bytes, least = grant_least_bytes(facts->memory_bytes);
    if (!guest->host->settings->embedded && most >= 2 * least)
        most /= 2;
    if (wanted_bytes && most >= least) {
        guest->granted_bytes = size_clamp(wanted_bytes, least, most);
        facts->free_bytes -= guest->granted_bytes;
        facts->jobs++;
    }
    if (wanted_bytes && !guest->granted_bytes)
        guest->host->refused_ms = clock_ms();
    if (wanted_bytes)
        tell_master(guest, &(message){.kind = MESSAGE_GRANT, .bytes = guest->granted_bytes});
}

static bool take_start(tenant *guest, message *start)
{
    cancel_run(guest);
    if (!guest->granted_bytes || start->epoch <= guest->epoch || start->member >= start->member_count ||
        !job_is_sound(&start->plan)) {
        message_free(start);
        return false;
    }
    guest->start = start;
    guest->epoch = start->epoch;
    return true;
}

static void take_goodbye(tenant *guest, exit_status status)
{
    static const char *const endings[] = {"done", "failed on its input", "cancelled", "failed"};
    guest->is_done = status == STATUS_OK;
    tenant_evict(guest, endings[status]);
}

/* Those that are dealt with at once. */
static bool take_notice(tenant *guest, const message *content)
{
    if (content->kind == MESSAGE_RESERVE && !guest->epoch)
        grant_memory(guest, content->bytes);
    else if (content->kind == MESSAGE_GOODBYE)
        take_goodbye(guest, content->status);
    else if (content->kind == MESSAGE_CREDIT && guest->others && content->epoch == guest->epoch)
        post_credit(guest->run->office, TO_MASTER, content->bytes);
    else
        return content->kind == MESSAGE_HEARTBEAT || content->kind == MESSAGE_CREDIT;
    return true;
}

void tenant_deliver(tenant *guest, message *content)
{
    bool ok = !guest->end && channel_accept(&guest->master, content);
    if (ok && content->kind == MESSAGE_START) {
        ok = take_start(guest, content);
    } else if (ok && content->kind >= MESSAGE_BEGIN && content->kind <= MESSAGE_END && guest->others) {
        ok = run_deliver(guest->run, content);
    } else {
        ok = ok && take_notice(guest, content);
        message_free(content);
    }
    if (!ok)
        tenant_evict(guest, "its master broke the protocol");
}

static void send_post(tenant *guest)
{
    message_queue queue = post_collect(guest->run->office);
    for (message *content; (content = message_queue_pop(&queue));) {
        if (message_is_between_workers(content->kind) || content->kind == MESSAGE_CREDIT) {
            peers_send(guest->others, content);
            continue;
        }
        guest->rows_mapped += content->rows_mapped;
        guest->rows_out += content->rows_out;
        tell_master(guest, content);
        message_free(content);
    }
}

static void start_run(tenant *guest)
{
    premises *host = guest->host;
    guest->run = run_start(guest->start, guest->granted_bytes, host->settings, host->bell);
    guest->others = peers_new(host->net, host->listener, guest->run, guest->timeout_ms);
    guest->start = NULL;
    guest->rows_mapped = guest->rows_out = 0;
    tell_master(guest, &(message){.kind = MESSAGE_READY});
}

int tenant_patience_ms(const tenant *guest)
{
    return guest->host->settings->embedded ? -1 : (int)heartbeat_interval_ms(guest->timeout_ms);
}

/* A master whose machine still answers is suspended, and keeps its job until another needs the memory. */
static bool must_give_up_on_master(const tenant *guest, uint64_t now_ms)
{
    /* The master decides who is lost, so it must be the first to lose patience. */
    uint64_t patience_ms = 3 * guest->timeout_ms, due_ms = guest->master.heard_ms + patience_ms;
    return now_ms > due_ms && ((guest->granted_bytes && guest->host->refused_ms > due_ms) ||
                               link_watch_host_is_gone(&guest->master.route, patience_ms));
}

static void keep_time(tenant *guest, uint64_t now_ms)
{
    link_watch_listen(&guest->watch, &guest->master.route, now_ms, &guest->master.heard_ms);
    if (must_give_up_on_master(guest, now_ms)) {
        tenant_evict(guest, "its master is silent");
        guest->farewell = STATUS_SYSTEM;
    }
    if (now_ms >= guest->beat_ms) {
        guest->beat_ms = now_ms + heartbeat_interval_ms(guest->timeout_ms);
        tell_master(guest, &(message){.kind = MESSAGE_HEARTBEAT});
    }
}

/* Closing large temporary files can take the disk longer than any master would wait for a heartbeat. */
static void *sweep(void *context)
{
    tenant *guest = context;
    run_free(guest->run);
    guest->is_swept = true;
    bell_ring(guest->host->bell);
    return NULL;
}

static void finish_sweeping(tenant *guest)
{
    pthread_join(guest->sweeper, NULL);
    guest->run = NULL;
    guest->is_swept = guest->is_sweeping = false;
}

bool tenant_tend(tenant *guest, uint64_t now_ms)
{
    if (guest->others) {
        peers_tend(guest->others, now_ms);
        send_post(guest);
    }
    if (!guest->host->settings->embedded)
        keep_time(guest, now_ms);
    if (guest->end)
        cancel_run(guest);
    if (guest->is_swept)
        finish_sweeping(guest);
    if (guest->run && !guest->others && !guest->is_sweeping && run_has_stopped(guest->run)) {
        guest->is_sweeping = true;
        guest->sweeper = thread_start("sweeper", sweep, guest);
    }
    if (guest->start && !guest->run)
        start_run(guest);
    return guest->run || !guest->end;
}

void tenant_free(tenant *guest)
{
    cancel_run(guest);
    if (guest->is_sweeping)
        finish_sweeping(guest);
    else if (guest->run)
        run_free(guest->run);
    give_back_grant(guest);
    if (guest->epoch && !guest->host->settings->embedded)
        fprintf(stderr,
                "job %016" PRIx64 ": %s after %.3f s, %" PRIu64 " rows mapped, %" PRIu64 " rows out\n",
                guest->master.job_id, guest->end, clock_seconds() - guest->since_seconds, guest->rows_mapped,
                guest->rows_out);
    tell_master(guest, &(message){.kind = MESSAGE_GOODBYE, .status = guest->farewell});
    free(guest);
}
