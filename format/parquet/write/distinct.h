/* Finds a column's distinct values, for its dictionary. */
#pragma once

#include "format/parquet/write/column_values.h"

/* Zeroed, it is ready. */
typedef struct {
    column_values entries;
    buffer *indexes; /* 32 bits for each value of the column */
    buffer *slots, *firsts;
} distinct_values;

/* False if there are over `most`, or if it is `hasty` and the first values hardly repeat. */
bool distinct_find(distinct_values *found, const column_values *column, size_t most, bool is_hasty);
void distinct_free(distinct_values *found);
