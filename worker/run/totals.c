#include "worker/run/totals.h"

enum { SMALL_TABLE_ROWS = 10000, LARGE_TABLE_SAMPLE_BYTES = 256 * 1024 };

/* Small tables are sampled whole. Of a large one the master needs only a share from each worker. */
static void shrink_samples(join_tally *counts, size_t members)
{
    bool is_large[2];
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        is_large[which] = counts->matched[which] + counts->unmatched[which] > SMALL_TABLE_ROWS;
    sample *samples[] = {is_large[SIDE_LEFT] ? &counts->unmatched_keys[SIDE_LEFT] : NULL,
                         is_large[SIDE_RIGHT] ? &counts->unmatched_keys[SIDE_RIGHT] : NULL,
                         is_large[SIDE_LEFT] && is_large[SIDE_RIGHT] ? &counts->matched_keys : NULL};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (samples[i])
            sample_shrink(samples[i], samples[i]->max_count / members, LARGE_TABLE_SAMPLE_BYTES / members);
}

tally totals_take(run_state *run, const lane *lanes)
{
    tally total = run->counts;
    run->counts = (tally){0};
    for (size_t i = 0; i < run->limits.lanes; i++)
        tally_add(&total, &lanes[i].context.counts);
    for (size_t i = 0; i < total.join_count; i++) {
        total.joins[i].spilled_bytes = run->joins[i].spilled_bytes;
        shrink_samples(&total.joins[i], run->members);
    }
    total.sort_spilled_bytes = run->sorting.spilled_bytes;
    return total;
}
