/* Tells a silent party from a slow link, and from a pause of our own. Heartbeats share a connection with
 * data, so one long frame can hold them up. The kernel's count of the connection's bytes shows that it is
 * coming. */
#pragma once

#include "proto/link/link.h"

typedef struct {
    uint64_t checked_ms, arrived_bytes;
} link_watch;

/* Call on every turn. Moves `heard_ms` up to now if any bytes have come by `route`, and on by any time for
 * which this process did not run. */
void link_watch_listen(link_watch *watch, const link_route *route, uint64_t now_ms, uint64_t *heard_ms);

/* Whether the machine at the other end has left what we sent unacknowledged for this long. The machine of a
 * process that is only suspended still answers. */
bool link_watch_host_is_gone(const link_route *route, uint64_t for_ms);
