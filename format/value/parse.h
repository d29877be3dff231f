/* Values from their text. Every text here needs SLACK_BYTES after it. */
#pragma once

#include "common/key/value_rules.h"
#include "format/value/column.h"

/* False if the text is no value of the type, or would lose digits. The value is the text itself, or is at
 * `to`, which takes MAX_DECIMAL_BYTES. A timestamp with an offset, its own or that of `times`, is moved to
 * UTC, and sets type->is_utc. */
bool value_parse(column_type *type, const value_rules *times, span text, uint8_t *to, span *value);

enum { MAX_EXPONENT = 400 };

/* Writes a number such as 1.5e3 as a plain decimal, in at most MAX_EXPONENT + 2 more bytes. Returns the end,
 * or NULL if the text has no exponent. Its other bytes are not checked. */
uint8_t *number_expand(span text, uint8_t *to);
