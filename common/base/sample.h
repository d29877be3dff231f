/* A bounded random sample of keys, in which each stands for about `stride` rows. It holds every key until it
 * first fills. Zeroed but for its limits, it is empty. */
#pragma once

#include "common/base/bytes.h"

enum { SAMPLE_KEY_BYTES = 1024 }; /* longer keys are cut */
enum { MAX_HALVINGS = 48 };

typedef struct {
    size_t max_count, max_bytes;
    size_t count;
    uint32_t halvings;
    uint64_t random;
    bytes keys; /* each after its length, in two bytes */
} sample;

static inline uint64_t sample_stride(const sample *keys)
{
    return (uint64_t)1 << keys->halvings;
}

/* Counts down `*gap` over rows `*row` to `count`. True if it ran out, and then `*row` is the one to sample.
 */
static inline bool sample_is_due(uint64_t *gap, size_t *row, size_t count)
{
    size_t passed = size_min(*gap, count - *row);
    *gap -= passed;
    *row += passed;
    return *row < count;
}

/* Returns how many rows to pass over before the next one is added. */
uint64_t sample_add(sample *keys, span key);
/* The same, for one who chooses several rows before adding them. */
uint64_t sample_gap(sample *keys);
void sample_shrink(sample *keys, size_t max_count, size_t max_bytes);
void sample_merge(sample *into, const sample *from);
/* Steps through the keys; *cursor starts at 0. Safe on any bytes. */
bool sample_next(const sample *keys, size_t *cursor, span *key);
/* All of them, in an array that the caller frees. NULL if there are none. */
span *sample_list(const sample *keys, size_t *count);
void sample_free(sample *keys);
