#include "proto/link/watch.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

enum {
    CHECK_INTERVAL_MS = 50,
    PAUSE_MS = 500, /* a loop that watches a link turns at least every 200 ms */
    UNANSWERED_TRIES = 2,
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
