/* The hash of a key, on which all workers must agree: it says which partition a record is in. */
#pragma once

#include "common/base/group.h"

/* 2^64 over the golden ratio. Multiplying by it carries every bit into the top ones. */
#define HASH_MIXER 0x9e3779b97f4a7c15U

/* Most keys are short, and padding them to one length spares a branch on it that cannot be predicted. */
typedef struct {
    uint64_t words[2];
} short_key;

ALWAYS_INLINE short_key short_key_of(span key)
{
    static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
    const uint8_t *mask = (const uint8_t *)ones_then_zeros + sizeof(short_key) - key.size;
    return (short_key){{load_u64(key.data) & load_u64(mask), load_u64(key.data + 8) & load_u64(mask + 8)}};
}

uint64_t key_hash(span key, uint64_t seed); /* the key has SLACK_BYTES after it */
/* Fills in each record's hash. */
void group_hash(group *records, uint64_t seed);

/* Partitions use the top bits of a hash. A hash table uses the low 40. */
static inline size_t hash_partition(uint64_t hash, size_t partitions)
{
    return (size_t)(hash >> 52) & (partitions - 1);
}
