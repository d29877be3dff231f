/* Ordinals: compared values of every kind, as bytes that span_compare() orders exactly. A null has no bytes.
 *
 * The first 16 bytes are the head, a big-endian number. For all but text, its high word is the whole part and
 * its low word has 18 decimals; a low word of zero is left out. If the head is odd, it could not hold all of
 * the value, and a tail follows that orders values of the same head. */
#pragma once

#include "common/base/word.h"

typedef unsigned __int128 ordinal_head;

enum { ORDINAL_HEAD_BYTES = 16, ORDINAL_FRACTION_SHIFT = 4 };
#define ORDINAL_HEAD_MAX (~(ordinal_head)0) /* no value has this head, or 0 */
#define ORDINAL_ZERO ((uint64_t)1 << 63)    /* as a high word */
#define ORDINAL_FRACTION_ONE 1000000000000000000U

/* The ordinal is not null, and has SLACK_BYTES after it. */
ALWAYS_INLINE ordinal_head ordinal_head_of(span ordinal)
{
    uint64_t low = ordinal.size > 8 ? __builtin_bswap64(load_u64(ordinal.data + 8)) : 0;
    return (ordinal_head)__builtin_bswap64(load_u64(ordinal.data)) << 64 | low;
}

/* Like span_compare(), but quicker. */
ALWAYS_INLINE int ordinal_compare(span a, span b)
{
    ordinal_head one = ordinal_head_of(a), other = ordinal_head_of(b);
    return UNLIKELY(one == other && one & 1) ? span_compare(a, b) : (one > other) - (one < other);
}

/* Each of these writes an ordinal and returns its end. Here `whole` is under 9e18 either way, and `fraction`
 * counts up from it in units of 1e-18. */
ALWAYS_INLINE uint8_t *ordinal_put(int64_t whole, uint64_t fraction, uint8_t *to)
{
    store_u64(to, __builtin_bswap64((uint64_t)whole + ORDINAL_ZERO));
    store_u64(to + 8, __builtin_bswap64(fraction << ORDINAL_FRACTION_SHIFT));
    return to + (fraction ? ORDINAL_HEAD_BYTES : 8);
}

/* Multiplies by `factor`, of up to 9 digits, and by ten to the `power`. NULL if the text is not a decimal.
 * Takes at most text.size + 32 bytes. */
uint8_t *ordinal_put_decimal(span text, uint32_t factor, int power, uint8_t *to);
uint8_t *ordinal_put_text(span text, uint8_t *to);

/* The head of a + b, or of a - b. False if only ordinal_sum_sign() can tell. */
bool ordinal_head_sum(ordinal_head a, ordinal_head b, bool subtracts, ordinal_head *sum);
/* The sign of the sum of three numbers, each times its weight, from -2 to 2. Exact, and safe on any bytes. */
int ordinal_sum_sign(const span terms[3], const int weights[3]);
