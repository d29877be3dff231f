#include "worker/service/service.h"

#include "common/base/thread.h"
#include "worker/service/client.h"

#include <malloc.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* A script's next job often follows at once, and fresh memory would take a tenth of its time. */
enum { KEEP_SPARES_MS = 3000, WORTH_KEEPING_BYTES = 32 << 20 };

typedef struct {
    premises host;
    tenant **tenants;
    size_t tenant_count;
    uint64_t trim_ms; /* when to give spare memory back to the system, or 0 */
} service;

static tenant *tenant_for(const service *worker, const link_route *route, const message *content)
{
    for (size_t i = 0; i < worker->tenant_count; i++) {
        tenant *guest = worker->tenants[i];
        if (message_is_between_workers(content->kind)
                ? guest->master.job_id == content->job_id && guest->others
                : memcmp(&guest->master.route, route, sizeof *route) == 0)
            return guest;
    }
    return NULL;
}

static void dispatch(service *worker, const link_route *route, message *content)
{
    tenant *guest = tenant_for(worker, route, content);
    if (guest && message_is_between_workers(content->kind)) {
        peers_deliver(guest->others, route, content);
        return;
    }
    if (guest) {
        tenant_deliver(guest, content);
        return;
    }
    if (content->version != PROTOCOL_VERSION) /* any message of ours tells the caller our version */
        channel_send(&(channel){.link = worker->host.listener, .route = *route},
                     &(message){.kind = MESSAGE_GOODBYE});
    else if (content->kind == MESSAGE_HELLO)
        APPEND(worker->tenants, worker->tenant_count) = tenant_new(&worker->host, route, content);
    message_free(content);
}

static void tend_tenants(service *worker)
{
    uint64_t now_ms = clock_ms();
    for (size_t i = worker->tenant_count; i-- > 0;) {
        if (tenant_tend(worker->tenants[i], now_ms))
            continue;
        bool was_done = worker->tenants[i]->is_done;
        tenant_free(worker->tenants[i]);
        worker->tenants[i] = worker->tenants[--worker->tenant_count];
        if (!worker->host.settings->embedded)
            worker->trim_ms =
                now_ms + (was_done && buffer_spare_bytes() > WORTH_KEEPING_BYTES ? KEEP_SPARES_MS : 0);
    }
    if (worker->trim_ms && now_ms >= worker->trim_ms) {
        worker->trim_ms = 0;
        if (!worker->host.facts.jobs) {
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
    APPEND(links, count) = worker->host.listener;
    for (size_t i = 0; i < worker->tenant_count; i++) {
        const tenant *guest = worker->tenants[i];
        if (guest->others)
            peers_list_links(guest->others, &links, &count);
        if (timeout_ms < 0 || tenant_patience_ms(guest) < timeout_ms)
            timeout_ms = tenant_patience_ms(guest);
    }
    link_wait(links, count, (int[]){worker->host.bell, stop}, 2, timeout_ms);
    free((void *)links);
}

void service_run(const worker_settings *settings, network *net, net_link *listener, int stop)
{
    service worker = {.host = {.settings = settings,
                               .net = net,
                               .listener = listener,
                               .bell = bell_new(),
                               .facts = {.id = random_number(),
                                         .memory_bytes = settings->memory_bytes,
                                         .free_bytes = settings->memory_bytes,
                                         .threads = settings->threads}}};
    while (poll(&(struct pollfd){.fd = stop, .events = POLLIN}, 1, 0) <= 0) {
        bell_clear(worker.host.bell);
        link_route route;
        uint64_t bytes_received = 0;
        message *content;
        for (int i = 0;
             i < MESSAGES_IN_A_TURN && (content = message_receive(listener, &route, &bytes_received)); i++)
            dispatch(&worker, &route, content);
        tend_tenants(&worker);
        wait_for_news(&worker, stop);
    }
    for (size_t i = 0; i < worker.tenant_count; i++) {
        tenant_evict(worker.tenants[i], "stopped with the worker");
        tenant_free(worker.tenants[i]);
    }
    free((void *)worker.tenants);
    close(worker.host.bell);
}
