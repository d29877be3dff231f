/* Finishes one partition of a join at its owner. */
#pragma once

#include "worker/join/state.h"

/* `stores` has each side's, sealed, and `place` is the partition's among them. Neither is used for a
 * replicated one. */
bool reducer_finish_partition(joiner *self, size_t partition, store *const stores[2], size_t place);
