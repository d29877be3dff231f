/* Encodes Parquet's two packings of integers. Each returns its end, and touches SLACK_BYTES past that. */
#pragma once

#include "common/base/bytes.h"

/* The most that either writes. */
static inline size_t packing_bound(size_t count, size_t width_bytes)
{
    return (count + 128) * width_bytes + count / 4 + 64;
}

static inline unsigned bits_needed(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

/* Runs mixed with packed bits. */
uint8_t *pack_hybrid(const uint32_t *values, size_t count, unsigned width, uint8_t *to);
uint8_t *pack_run(uint32_t value, size_t count, unsigned width, uint8_t *to);
/* Packed differences, of values that have 4 or 8 bytes. */
uint8_t *pack_differences(const uint8_t *values, size_t count, size_t width_bytes, uint8_t *to);
