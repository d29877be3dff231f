/* Makes the keys of a reader's rows, in any format. */
#pragma once

#include "common/key/compared.h"
#include "format/format.h"

/* All is borrowed, but for `parts`, which starts zeroed. */
typedef struct {
    const key_rules *rules;
    const null_spellings *nulls;
    const uint32_t *columns;
    size_t column_count;
    arena *made;
    size_t row_limit_bytes;
    const table_column *described; /* or NULL */
    const value_rules *values;     /* needed only with that */
    group parts;
} key_maker;

/* The most rows that it can take at a time. */
size_t key_maker_capacity(key_maker *keys);
/* Both are for `count` rows of the reader's last next(). The first makes one column a part of a key. The
 * second fills in a group's keys and which are null. */
void key_maker_parts(const key_maker *keys, row_reader *reader, size_t column, size_t count, span *parts);
bool key_maker_fill(key_maker *keys, row_reader *reader, group *records, failure *why);
void key_maker_free(key_maker *keys);
