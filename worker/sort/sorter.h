/* The sort stage. Its records are a sort key and a finished output row.
 *
 * Rows first stay where they were made, since ranges can be chosen only from a sample of them all. They are
 * then spread to the ranges' owners, and each range is sorted alone, so nothing is ever merged. A range that
 * does not fit is divided again in the same way. */
#pragma once

#include "common/key/splitters.h"
#include "worker/stage/sink.h"
#include "worker/store/batcher.h"

/* What a worker's threads share. */
typedef struct {
    store_pool *pool;
    store *unsorted; /* NULL once the rows are spread */
    atomic_uint_least64_t spilled_bytes;
    splitters *bounds;
    size_t range_count;
    pthread_mutex_t lock; /* guards the rest */
    sample keys;
    uint64_t *range_bytes; /* if it is set, spreading adds up each range's output in it */
} sort_state;

void sort_state_init(sort_state *state, store_pool *pool, size_t max_keys, size_t max_key_bytes);
/* Between keeping and spreading. */
void sort_state_choose_ranges(sort_state *state, const sample *keys, size_t ranges);
void sort_state_free(sort_state *state);

/* Zeroed but for the first four members, it is ready. */
typedef struct {
    stage_context *context;
    sort_state *shared;
    owner_sink owners;
    record_sink out;
    batcher batches;
    uint64_t gap; /* rows until the next is sampled */
} sorter;

/* Keeps rows where they are. */
record_sink sorter_sink(sorter *self);
/* At the end of each phase. */
bool sorter_flush(sorter *self);
/* Every thread calls it until `is_over`, and they share out the work. */
bool sorter_spread_some(sorter *self, bool *is_over);
bool sorter_sort_range(sorter *self, store *ranges, size_t place);
void sorter_free(sorter *self);
