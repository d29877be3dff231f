#include "worker/service/service.h"

#include "common/base/descriptors.h"
#include "common/base/thread.h"
#include "common/key/unicode.h"
#include "worker/service/client.h"
#include "worker/service/log.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* A script's next job often follows at once, and fresh memory would take a tenth of its time. */
enum { KEEP_SPARES_MS = 3000, WORTH_KEEPING_BYTES = 32 << 20 };

typedef struct {
    worker_state shared;
    client **clients;
    size_t client_count;
    uint64_t trim_ms; /* when to give spare memory back to the system, or 0 */
} service;

static client *client_for(const service *worker, const link_route *route, const message *content)
{
    for (size_t i = 0; i < worker->client_count; i++) {
        client *each = worker->clients[i];
        if (message_is_between_workers(content->kind)
                ? each->master.job_id == content->job_id && each->others
                : memcmp(&each->master.route, route, sizeof *route) == 0)
            return each;
    }
    return NULL;
}

static void dispatch(service *worker, const link_route *route, message *content)
{
    client *each = client_for(worker, route, content);
    if (each && message_is_between_workers(content->kind)) {
        peers_deliver(each->others, route, content);
        return;
    }
    if (each) {
        client_deliver(each, content);
        return;
    }
    if (content->version != PROTOCOL_VERSION) /* any message of ours tells the caller our version */
        channel_send(&(channel){.link = worker->shared.listener, .route = *route},
                     &(message){.kind = MESSAGE_GOODBYE});
    else if (content->kind == MESSAGE_HELLO)
        APPEND(worker->clients, worker->client_count) = client_new(&worker->shared, route, content);
    message_free(content);
}

static void tend_clients(service *worker)
{
    uint64_t now_ms = clock_ms();
    for (size_t i = worker->client_count; i-- > 0;) {
        if (client_tend(worker->clients[i], now_ms))
            continue;
        bool was_done = worker->clients[i]->is_done;
        client_free(worker->clients[i]);
        worker->clients[i] = worker->clients[--worker->client_count];
        if (!worker->shared.settings->embedded)
            worker->trim_ms =
                now_ms + (was_done && buffer_spare_bytes() > WORTH_KEEPING_BYTES ? KEEP_SPARES_MS : 0);
    }
    if (worker->trim_ms && now_ms >= worker->trim_ms) {
        worker->trim_ms = 0;
        if (!worker->shared.facts.jobs) {
            buffer_trim();
            malloc_trim(0);
        }
    }
}

static void wait_for_news(const service *worker, int stop)
{
    net_link **links = NULL;
    size_t count = 0;
    int timeout_ms = worker->trim_ms ? KEEP_SPARES_MS / 10 : -1;
    APPEND(links, count) = worker->shared.listener;
    for (size_t i = 0; i < worker->client_count; i++) {
        const client *each = worker->clients[i];
        if (each->others)
            peers_list_links(each->others, &links, &count);
        if (timeout_ms < 0 || client_patience_ms(each) < timeout_ms)
            timeout_ms = client_patience_ms(each);
    }
    link_wait(links, count, (int[]){worker->shared.bell, stop}, 2, timeout_ms);
    free((void *)links);
}

void service_run(const worker_settings *settings, network *net, net_link *listener, int stop)
{
    service worker = {.shared = {.settings = settings,
                                 .net = net,
                                 .listener = listener,
                                 .bell = bell_new(),
                                 .facts = {.id = random_number(),
                                           .memory_bytes = settings->memory_bytes,
                                           .free_bytes = settings->memory_bytes,
                                           .threads = settings->threads,
                                           .unicode_version = unicode_version()}}};
    worker.shared.free_descriptors = settings->embedded ? 0 : descriptors_free();
    while (poll(&(struct pollfd){.fd = stop, .events = POLLIN}, 1, 0) <= 0) {
        bell_clear(worker.shared.bell);
        link_route route;
        uint64_t bytes_received = 0;
        message *content;
        for (int i = 0;
             i < MESSAGES_IN_A_TURN && (content = message_receive(listener, &route, &bytes_received)); i++)
            dispatch(&worker, &route, content);
        if (link_take_older_caller(listener))
            log_line("refused a caller of version 0.1; update masters and workers together");
        tend_clients(&worker);
        wait_for_news(&worker, stop);
    }
    for (size_t i = 0; i < worker.client_count; i++) {
        client_drop(worker.clients[i], "stopped with the worker");
        client_free(worker.clients[i]);
    }
    free((void *)worker.clients);
    close(worker.shared.bell);
}
