/* Gathers, beside the join, what the master needs to explain it. Nothing here changes a row. */
#pragma once

#include "worker/run/lane.h"

/* Counts down `*gap` over rows `*row` to `count`. True if it ran out, and then `*row` is the one to sample.
 */
static inline bool sample_is_due(uint64_t *gap, size_t *row, size_t count)
{
    size_t passed = size_min(*gap, count - *row);
    *gap -= passed;
    *row += passed;
    return *row < count;
}

/* Samples among `count` keys of one side that share a fate. Only those that are taken are asked for. */
typedef span key_source(const void *context, size_t index);
void observe_keys(lane *self, size_t join, side which, bool matched, size_t count, key_source *key_at,
                  const void *context);
void observe_table(lane *self, size_t join, const hash_table *table);
void observe_hits(lane *self, size_t join, side build, const group *probes, const probe_result *found);
/* A key that this many rows of each side are known to have. */
void observe_heavy_key(lane *self, size_t join, side build, span key, uint64_t build_rows,
                       uint64_t probe_rows);
