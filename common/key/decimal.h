/* Decimals of any length, as bytes that memcmp orders by value.
 *
 * One byte, or five for a very long number, gives the count of digits before the point. Those digits follow,
 * two to a byte, and then the fraction's. A negative number has all that inverted, and an end mark. */
#pragma once

#include "common/base/word.h"

/* No number starts with this byte, so what does sorts after them all. */
enum { DECIMAL_TEXT_MARK = 0xff };
enum { DECIMAL_POSITIVE = 0x80 };

/* Writes at most text.size + 8 bytes, and returns their end, or NULL if the text is not a decimal. Both ends
 * need SLACK_BYTES. */
uint8_t *decimal_pack(span text, uint8_t *to);

/* Eight bytes that are each under 16, as four. */
ALWAYS_INLINE uint64_t decimal_pair_up(uint64_t word)
{
    word = (word << 4 | word >> 8) & 0x00ff00ff00ff00ff;
    word = (word | word >> 8) & 0x0000ffff0000ffff;
    return word | word >> 16;
}

/* Packs a whole number above zero, given the values of its eight digits. */
ALWAYS_INLINE uint8_t *decimal_pack_digits(uint64_t digits, uint8_t *to)
{
    unsigned zeros = (unsigned)__builtin_ctzll(digits) / 8;
    *to = (uint8_t)(DECIMAL_POSITIVE + 8 - zeros);
    store_u64(to + 1, decimal_pair_up((digits + EACH_BYTE(1)) >> 8 * zeros));
    return to + 1 + (9 - zeros) / 2;
}

/* Tells a packed number from ASCII. */
bool decimal_could_be_packed(span packed);

/* Writes the shortest spelling, in at most 2 * packed.size + 2 bytes, and returns its end. Takes any bytes.
 */
uint8_t *decimal_unpack(span packed, uint8_t *to);
