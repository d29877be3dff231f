/* Eight bytes of text at a time, the first of them in a word's lowest bits. */
#pragma once

#include "common/base/bytes.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are read with the first byte lowest");

#define EACH_BYTE(value) (0x0101010101010101U * (uint64_t)(value))

ALWAYS_INLINE void store_u64(uint8_t *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

/* All bits of the bytes that lie inside a text with `bytes_left` to go. */
ALWAYS_INLINE uint64_t word_inside(size_t bytes_left)
{
    return bytes_left < 8 ? ((uint64_t)1 << 8 * bytes_left) - 1 : UINT64_MAX;
}

/* The top bit of each byte from `low` to `high`, which are ASCII. */
ALWAYS_INLINE uint64_t word_between(uint64_t word, uint8_t low, uint8_t high)
{
    uint64_t ascii = word & EACH_BYTE(0x7f);
    return (ascii + EACH_BYTE(0x80 - low)) & ~(ascii + EACH_BYTE(0x7f - high)) & ~word & EACH_BYTE(0x80);
}
