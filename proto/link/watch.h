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

uint64_t link_watch_arrived_bytes(int descriptor);

/* Zeroed, it has seen nothing. */
typedef struct {
    uint64_t checked_ms;
    uint64_t since_ms, acked_bytes, sending_us; /* at the start of the time that is being judged */
    bool had_queue, was_full, is_slow;
} link_meter;

/* Whether the network, and neither end, has lately been what limits the bytes that we send, and so much that
 * compressing them pays. */
bool link_meter_is_slow(link_meter *meter, const link_route *route, uint64_t now_ms);

/* For how long a link has been full, in either direction. The kernel knows that only of what we send. The
 * other end shows it by compressing, so what it sends is missed if that does not shrink. Zeroed, it has seen
 * nothing. */
typedef struct {
    link_meter outgoing;
    uint64_t saved_bytes, full_ms;
} link_strain;

/* Call a few times a second. `received_bytes` counts all the link's packets, as decoded. `is_held_up` says
 * that the other end is waiting for us. */
void link_strain_read(link_strain *strain, const link_route *route, uint64_t received_bytes, bool is_held_up,
                      uint64_t now_ms);
