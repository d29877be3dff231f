/* The sort stage. Its records are a sort key and a finished output row.
 *
 * Rows first stay where they were made, since ranges can be chosen only from a sample of them all. They are
 * then spread to the ranges' owners, and each range is sorted alone, so nothing is ever merged. A range that
 * does not fit is divided again in the same way.
 *
 * Rows whose keys are ranks are kept in bins by rank. If those turn out even, nothing is spread: a range is
 * some neighbouring bins. */
#pragma once

#include "common/key/splitters.h"
#include "worker/stage/sink.h"
#include "worker/store/batcher.h"

/* What a worker's threads share. */
typedef struct {
    store_pool *pool;
    store *unsorted; /* by bin; NULL once the rows are spread */
    atomic_uint_least64_t spilled_bytes;
    splitters *bounds;
    size_t range_count;
    uint64_t rank_scale;  /* 0 unless keys are ranks: a rank times this, over 2^32, is its bin */
    size_t *first_bins;   /* NULL unless ranges are bins: of each range, and of the next */
    pthread_mutex_t lock; /* guards the rest */
    sample keys;
    uint64_t *range_bytes; /* if it is set, spreading adds up each range's output in it */
    uint64_t *bin_bytes;   /* if keys are ranks: each bin's output */
} sort_state;

void sort_state_init(sort_state *state, store_pool *pool, size_t max_keys, size_t max_key_bytes);
/* Before any row is kept. Every key will start with a rank below `ranks`. */
void sort_state_keep_by_rank(sort_state *state, uint64_t ranks, size_t bins);
part_size sort_state_kept(const sort_state *state);
/* Between keeping and spreading. `range_bytes` is set if `measures`. */
void sort_state_choose_ranges(sort_state *state, const sample *keys, size_t ranges, bool measures);
void sort_state_free(sort_state *state);

/* Zeroed but for the first four members, it is ready. */
typedef struct {
    stage_context *context;
    sort_state *shared;
    owner_sink owners;
    record_sink out;
    batcher batches;
    uint64_t gap; /* rows until the next is sampled */
    uint64_t *bin_bytes;
} sorter;

/* Keeps rows where they are. */
record_sink sorter_sink(sorter *self);
/* At the end of each phase. */
bool sorter_flush(sorter *self);
/* Every thread calls it until `is_over`, and they share out the work. */
bool sorter_spread_some(sorter *self, bool *is_over);
bool sorter_sort_range(sorter *self, store *ranges, size_t place, bool is_ranked);
/* For a range that is bins. Adds its rows to the context's count. */
bool sorter_sort_bins(sorter *self, size_t range);
void sorter_free(sorter *self);
