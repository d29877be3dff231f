/* Parts of keys that are compared by value: every spelling of a number or a time gives the same bytes. */
#pragma once

#include "common/base/arena.h"
#include "common/key/compared.h"
#include "format/layout.h"

/* Replaces each value with its part. One that is not of the form is compared as its text. */
void key_values_make(key_form form, const key_rules *rules, const null_spellings *nulls,
                     const value_rules *times, const column_type *type, span *values, size_t count,
                     arena *made);
