/* Gathers, beside the join, what the master needs to explain it. Nothing here changes a row. */
#pragma once

#include "worker/lane.h"

/* Counts down `*gap` over rows `*row` to `count`. True if it ran out, and then `*row` is the one to sample.
 */
static inline bool sample_is_due(uint64_t *gap, size_t *row, size_t count)
{
    size_t passed = size_min(*gap, count - *row);
    *gap -= passed;
    *row += passed;
    return *row < count;
}

static inline bool observe_is_due(lane *self, size_t join, side which, bool matched, size_t *row,
                                  size_t count)
{
    return self->run->plan->sample_keys &&
           sample_is_due(&self->stages[join].sample_gaps[which][matched], row, count);
}

void observe_key(lane *self, size_t join, side which, bool matched, span key);
void observe_table(lane *self, size_t join, const hash_table *table);
void observe_hits(lane *self, size_t join, side build, const group *probes, const probe_result *found);
/* A key that this many rows of each side are known to have. */
void observe_heavy_key(lane *self, size_t join, side build, span key, uint64_t build_rows,
                       uint64_t probe_rows);
