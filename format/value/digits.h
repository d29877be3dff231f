/* Integers as decimal text. Each of these may write 8 bytes past the end that it returns. */
#pragma once

#include "common/base/word.h"

enum { EIGHT_DIGITS = 100000000 };

/* The digits' values, a byte each. Multiplying divides the word's halves, and then its quarters, at once. */
ALWAYS_INLINE uint64_t digits_spread(uint32_t number)
{
    uint64_t high = number / 10000, fours = high | (number - high * 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - tens * 10) << 8;
}

/* The last `count` digits, from 1 to 8, of a number under EIGHT_DIGITS. */
ALWAYS_INLINE uint8_t *digits_put_last(uint64_t number, size_t count, uint8_t *to)
{
    store_u64(to, (digits_spread((uint32_t)number) + EACH_BYTE('0')) >> 8 * (8 - count));
    return to + count;
}

ALWAYS_INLINE uint8_t *digits_put_short(uint64_t number, uint8_t *to)
{
    uint64_t digits = digits_spread((uint32_t)number);
    unsigned zeros = (unsigned)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    store_u64(to, (digits + EACH_BYTE('0')) >> 8 * zeros);
    return to + 8 - zeros;
}

ALWAYS_INLINE uint8_t *digits_put(uint64_t number, uint8_t *to)
{
    if (LIKELY(number < EIGHT_DIGITS))
        return digits_put_short(number, to);
    uint64_t high = number / EIGHT_DIGITS;
    to = high < EIGHT_DIGITS
             ? digits_put_short(high, to)
             : digits_put_last(high % EIGHT_DIGITS, 8, digits_put_short(high / EIGHT_DIGITS, to));
    return digits_put_last(number % EIGHT_DIGITS, 8, to);
}

ALWAYS_INLINE uint64_t magnitude_of(int64_t number)
{
    return number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
}

ALWAYS_INLINE uint8_t *digits_put_signed(int64_t number, uint8_t *to)
{
    *to = '-';
    return digits_put(magnitude_of(number), to + (number < 0));
}

static inline uint64_t power_of_ten(size_t exponent)
{
    static const uint64_t powers[] = {1,      10,      100,      1000,         10000,
                                      100000, 1000000, 10000000, EIGHT_DIGITS, 1000000000};
    return powers[exponent];
}

/* A little-endian value of 4 or 8 bytes. */
ALWAYS_INLINE int64_t value_signed(span value)
{
    uint64_t word = load_u64(value.data);
    return value.size == 4 ? (int32_t)(uint32_t)word : (int64_t)word;
}
