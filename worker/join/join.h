/* The join stage. A record whose partition is replicated is probed as it comes, and any other is passed to
 * the partition's owner, which joins it later. */
#pragma once

#include "worker/join/reducer.h"

record_sink join_sink(joiner *self, side which);
/* Indexes a replicated partition, once all its records are here. */
bool join_index_replica(joiner *self, size_t partition);
