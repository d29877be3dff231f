#include "proto/link/watch.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum {
    CHECK_INTERVAL_MS = 50,
    PAUSE_MS = 500, /* a loop that watches a link turns at least every 200 ms */
    UNANSWERED_TRIES = 2,
    METER_WINDOW_MS = 250, /* a receiver that is held off its CPU makes a fast link look full for a moment */
    SLOW_BYTES_PER_US = 150, /* a core compresses about twice as much */
};

/* All zeros where there is no connection. libzmq may have closed this one and reused its number, but then the
 * link is broken, and that shows by itself. */
static struct tcp_info connection_facts(const link_route *route)
{
    struct tcp_info facts = {0};
    if (route->descriptor > 0)
        getsockopt(route->descriptor, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts});
    return facts;
}

void link_watch_listen(link_watch *watch, const link_route *route, uint64_t now_ms, uint64_t *heard_ms)
{
    uint64_t gap_ms = now_ms - watch->checked_ms;
    if (gap_ms < CHECK_INTERVAL_MS)
        return;
    uint64_t arrived_bytes = connection_facts(route).tcpi_bytes_received;
    if (arrived_bytes > watch->arrived_bytes)
        *heard_ms = now_ms;
    else if (gap_ms > PAUSE_MS)
        *heard_ms = size_min(*heard_ms + gap_ms, now_ms);
    *watch = (link_watch){now_ms, arrived_bytes};
}

bool link_watch_host_is_gone(const link_route *route, uint64_t for_ms)
{
    struct tcp_info facts = connection_facts(route);
    return facts.tcpi_retransmits + facts.tcpi_probes >= UNANSWERED_TRIES &&
           facts.tcpi_last_ack_recv > for_ms;
}

uint64_t link_watch_arrived_bytes(int descriptor)
{
    return connection_facts(&(link_route){.descriptor = descriptor}).tcpi_bytes_received;
}

bool link_meter_is_slow(link_meter *meter, const link_route *route, uint64_t now_ms)
{
    if (now_ms - meter->checked_ms < CHECK_INTERVAL_MS)
        return meter->is_slow;
    struct tcp_info facts = connection_facts(route);
    uint64_t elapsed_us = 1000 * (now_ms - meter->since_ms);
    meter->checked_ms = now_ms;
    /* A link that only waits for late acknowledgements is busy too, but has nothing queued. */
    meter->had_queue |= facts.tcpi_notsent_bytes != 0;
    if (elapsed_us < 1000 * METER_WINDOW_MS)
        return meter->is_slow;
    /* While the receiver's window is shut, it is the receiver that is slow. */
    uint64_t sending_us = facts.tcpi_busy_time - size_min(facts.tcpi_rwnd_limited, facts.tcpi_busy_time);
    uint64_t spent_us = sending_us - size_min(meter->sending_us, sending_us);
    uint64_t acked_bytes = facts.tcpi_bytes_acked - size_min(meter->acked_bytes, facts.tcpi_bytes_acked);
    bool was_full = 4 * spent_us > 3 * elapsed_us && meter->had_queue;
    /* Compressed, the same rows keep the link busy for less of the time. */
    bool is_busy = meter->is_slow ? 5 * spent_us > elapsed_us : was_full;
    bool is_slow = is_busy && acked_bytes < spent_us * SLOW_BYTES_PER_US;
    *meter = (link_meter){now_ms, now_ms, facts.tcpi_bytes_acked, sending_us, false, was_full, is_slow};
    return is_slow;
}

void link_strain_read(link_strain *strain, const link_route *route, uint64_t received_bytes, bool is_held_up,
                      uint64_t now_ms)
{
    uint64_t since_ms = strain->outgoing.since_ms;
    link_meter_is_slow(&strain->outgoing, route, now_ms);
    if (!since_ms || strain->outgoing.since_ms == since_ms)
        return;
    /* Bytes that wait to be decoded lower the saving, so only compression takes it to a new height. */
    uint64_t arrived_bytes = connection_facts(route).tcpi_bytes_received;
    uint64_t saved_bytes = arrived_bytes ? received_bytes - size_min(arrived_bytes, received_bytes) : 0;
    if (strain->outgoing.was_full || (saved_bytes > strain->saved_bytes && !is_held_up))
        strain->full_ms += now_ms - since_ms;
    strain->saved_bytes = size_max(strain->saved_bytes, saved_bytes);
}
