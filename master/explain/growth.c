#include "master/explain/growth.h"

#include <stdlib.h>

/* A key that a thinned sample holds this often is there by more than chance. */
enum { TELLING_SIGHTINGS = 8 };

bool growth_is_seen(const job *plan, const outcome *result, size_t join)
{
    const join_plan *shapes = &plan->joins[join];
    const join_tally *counts = &result->counts.joins[join];
    uint64_t unpaired = 0;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        unpaired += shapes->unmatched[which].field_count ? counts->unmatched[which] : 0;
    return shapes->pair.field_count && counts->rows_out > counts->matched[SIDE_LEFT] + unpaired &&
           counts->rows_out > counts->matched[SIDE_LEFT] + counts->unmatched[SIDE_LEFT];
}

static repeated_key commonest_in(const sample *keys)
{
    size_t count;
    span *sorted = sample_list(keys, &count);
    repeated_key best = {0};
    if (count)
        qsort(sorted, count, sizeof *sorted, span_order);
    for (size_t start = 0, end = 1; start < count; start = end++) {
        while (end < count && span_equal(sorted[end], sorted[start]))
            end++;
        if (end - start > best.rows)
            best = (repeated_key){sorted[start], .rows = end - start};
    }
    free(sorted);
    return best;
}

repeated_key growth_most_repeated(const job *plan, const outcome *result, size_t join)
{
    const join_tally *counts = &result->counts.joins[join];
    const join_outcome *placed = &result->joins[join];
    const sample *repeats = &counts->right_repeats;
    repeated_key best = commonest_in(repeats);
    /* Each worker takes the first row that it sees of a replicated key for no repeat. */
    bool is_spread = result->worker_count > 1 && plan->joins[join].build == SIDE_LEFT &&
                     (placed->broadcast || placed->hot_partitions);
    bool is_scaled = repeats->halvings && best.rows >= TELLING_SIGHTINGS;
    best.how_sure = is_scaled ? "about " : repeats->halvings || is_spread ? "at least " : "";
    best.rows = is_scaled ? best.rows * sample_stride(repeats) : best.rows + 1;
    if (counts->most_repeats >= best.rows)
        best = (repeated_key){bytes_span(&counts->most_repeated), counts->most_repeats, ""};
    /* A key too large for memory is built a block at a time, and only this has all its rows. */
    const heavy_key *heaviest = &counts->heaviest;
    if (counts->blocks && heaviest->rows[SIDE_RIGHT] > best.rows)
        best = (repeated_key){bytes_span(&heaviest->key), heaviest->rows[SIDE_RIGHT], ""};
    return best;
}
