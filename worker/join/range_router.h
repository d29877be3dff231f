/* Where records go in a join with comparisons and no key. Its partitions are ranges of the first compared
 * value.
 *
 * While the build side is loaded, each worker takes a census of what it sends to each range, and then tells
 * the others. So all have the same map by which to send probes. */
#pragma once

#include "worker/join/state.h"

/* `records` may have nulls on the build side only. */
bool range_router_take(joiner *self, side which, group *records, selection taken);

/* Once the build side is loaded and every lane is flushed. Nothing happens for a join that has no ranges. */
bool range_router_send_census(join_state *state, replica_holders all);
/* False if it is malformed. */
bool range_router_take_census(join_state *state, span packed);
/* Once every census is here, and the replica is laid out. */
void range_router_draw_map(join_state *state);
