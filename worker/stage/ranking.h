/* Short sort keys, for a join whose results are all pairs and whose build side is all on this worker.
 *
 * The build records are sorted once, and each one's position is replaced by two big-endian ranks: one that
 * goes before the probe record's position, and one that breaks ties after it. A result's sort key is those
 * three. It orders as the key and the two positions would, and its first bytes say which range it is in. */
#pragma once

#include "proto/plan/job.h"

#include <stdatomic.h>

enum { RANK_BYTES = 4, RANKED_KEY_BYTES = RANK_BYTES + POSITION_BYTES + RANK_BYTES };

typedef struct {
    bool is_on;
    side build;
    uint32_t position_fields[2]; /* by side */
    atomic_bool has_ties;        /* otherwise keys leave out the second rank */
} ranking;

ALWAYS_INLINE uint32_t ranked_key_rank(const uint8_t *key)
{
    return (uint32_t)(__builtin_bswap64(load_u64(key)) >> 32);
}

ALWAYS_INLINE uint64_t ranked_key_position(const uint8_t *key)
{
    return __builtin_bswap64(load_u64(key + RANK_BYTES));
}
