/* The calls for which only C++ has a fast library: std::to_chars, std::from_chars and simdjson. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { FLOAT_TEXT_BYTES = 32 };

/* The fewest digits that read back the same, in at most FLOAT_TEXT_BYTES. Returns their end. */
uint8_t *float_write(double value, bool is_single, bool with_exponent, uint8_t *to);
/* False unless all of the text is a number that a double can hold. */
bool float_read(const uint8_t *text, size_t size, double *value);

bool utf8_is_valid(const uint8_t *text, size_t size);

#ifdef __cplusplus
}
#endif
