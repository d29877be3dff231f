#include "worker/run/totals.h"

enum { SMALL_TABLE_ROWS = 10000, LARGE_TABLE_SAMPLE_BYTES = 256 * 1024 };
/* Where workers read the tables, the samples are most of what the master gets. */
enum { READ_FOR_A_SAMPLED_BYTE = 1000, LEAST_SAMPLE_BYTES = 2048 };

tally totals_take_unit(lane *self)
{
    tally counts = {0};
    if (self->run->members == 1)
        return counts;
    tally_init(&counts, self->context.counts.table_count, 0);
    tally_add(&counts, &self->context.counts);
    tally_clear(&self->context.counts);
    /* Only the highest counts, so it can be told any number of times, and is then not lost with this worker.
     */
    for (size_t i = 0; i < counts.join_count; i++) {
        key_stats *stats = &self->run->joins[i].stats;
        pthread_mutex_lock(&stats->lock);
        if (stats->counts->most_repeats > self->reported.joins[i].most_repeats)
            tally_note_repeated(&counts.joins[i], bytes_span(&stats->counts->most_repeated),
                                stats->counts->most_repeats);
        pthread_mutex_unlock(&stats->lock);
    }
    tally_add(&self->reported, &counts);
    return counts;
}

/* Small tables are sampled whole. Of a large one the master needs only a share from each worker. */
static void shrink_samples(const run_state *run, const lane *lanes, size_t join, join_tally *counts)
{
    bool is_large[2];
    uint64_t read_bytes = 0, most_bytes = LARGE_TABLE_SAMPLE_BYTES / run->members;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        uint64_t rows = counts->matched[which] + counts->unmatched[which];
        for (size_t i = 0; i < run->limits.lanes; i++)
            rows +=
                lanes[i].reported.joins[join].matched[which] + lanes[i].reported.joins[join].unmatched[which];
        is_large[which] = rows > SMALL_TABLE_ROWS;
    }
    for (size_t i = 0; i < run->limits.lanes; i++)
        read_bytes += lanes[i].read_bytes;
    if (read_bytes && !run->settings->embedded)
        most_bytes = size_min(most_bytes, size_max(read_bytes / READ_FOR_A_SAMPLED_BYTE, LEAST_SAMPLE_BYTES));
    sample *samples[] = {is_large[SIDE_LEFT] ? &counts->unmatched_keys[SIDE_LEFT] : NULL,
                         is_large[SIDE_RIGHT] ? &counts->unmatched_keys[SIDE_RIGHT] : NULL,
                         is_large[SIDE_RIGHT] ? &counts->right_repeats : NULL,
                         is_large[SIDE_LEFT] && is_large[SIDE_RIGHT] ? &counts->matched_keys : NULL};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (samples[i])
            sample_shrink(samples[i], samples[i]->max_count / run->members, most_bytes);
}

tally totals_take(run_state *run, const lane *lanes)
{
    tally total = run->counts;
    run->counts = (tally){0};
    for (size_t i = 0; i < run->limits.lanes; i++)
        tally_add(&total, &lanes[i].context.counts);
    for (size_t i = 0; i < total.join_count; i++) {
        total.joins[i].spilled_bytes = run->joins[i].spilled_bytes;
        shrink_samples(run, lanes, i, &total.joins[i]);
    }
    total.sort_spilled_bytes = run->sorting.spilled_bytes;
    return total;
}
