/* A value's text. */
#pragma once

#include "common/base/arena.h"
#include "common/key/moment.h"
#include "format/value/column.h"

enum { SPELLING_BYTES = 96 }; /* of any value that is not already text */
enum { NANOSECOND_DIGITS = 9 };

/* Whether a type's values are their own text. */
static inline bool type_is_bytes(type_kind kind)
{
    return kind == TYPE_TEXT || kind == TYPE_STRING || kind == TYPE_BINARY || kind >= TYPE_NULL;
}

/* Replaces each value with its text. Nulls stay. */
void values_spell(const column_type *type, span *values, size_t count, arena *made);
/* The same, but as a row_reader's values(): a null is empty. */
void values_as_text(const column_type *type, span *values, size_t count, arena *made);

/* ISO 8601, with no offset and no zeros at the end of a fraction. */
uint8_t *spell_date(int64_t days, uint8_t *to);
uint8_t *spell_clock(uint64_t seconds, uint32_t nanoseconds, uint8_t *to);
uint8_t *spell_moment(int64_t seconds, uint32_t nanoseconds, uint8_t *to);
