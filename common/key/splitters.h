/* Divides keys into ranges, in the order of span_compare(). */
#pragma once

#include "common/base/sample.h"

typedef struct splitters splitters;

/* Up to `ranges` ranges that share out the given keys evenly. It sorts `keys`, and keeps copies. Given two
 * different keys or more, it never puts them all in one range. */
splitters *splitters_new(span *keys, size_t count, size_t ranges);
splitters *splitters_from_sample(const sample *keys, size_t ranges);
void splitters_free(splitters *bounds); /* takes NULL */

/* Each key needs SLACK_BYTES after it. */
void splitters_find(const splitters *bounds, const span *keys, size_t count, uint16_t *ranges);

/* The eight bytes from `depth` on, padded with zeros, as a number that orders as they do. */
ALWAYS_INLINE uint64_t key_word(span key, size_t depth)
{
    if (UNLIKELY(key.size <= depth))
        return 0;
    uint64_t word = __builtin_bswap64(load_u64(key.data + depth));
    return word & UINT64_MAX << 8 * (8 - size_min(key.size - depth, 8));
}
