/* Decimals of any length, as bytes that memcmp orders by value.
 *
 * One byte, or five for a very long number, gives the count of digits before the point. Those digits follow,
 * two to a byte, and then the fraction's. A negative number has all that inverted, and an end mark. */
#pragma once

#include "common/base/bytes.h"

/* No number starts with this byte, so what does sorts after them all. */
enum { DECIMAL_TEXT_MARK = 0xff };

/* Writes at most text.size + 8 bytes, and returns their end, or NULL if the text is not a decimal. Both ends
 * need SLACK_BYTES. */
uint8_t *decimal_pack(span text, uint8_t *to);

/* Writes the shortest spelling, in at most 2 * packed.size + 2 bytes, and returns its end. Takes any bytes.
 */
uint8_t *decimal_unpack(span packed, uint8_t *to);
