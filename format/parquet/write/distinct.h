/* Finds a column's distinct values, for its dictionary. */
#pragma once

#include "format/parquet/write/column_values.h"

/* Zeroed, it is ready. */
typedef struct {
    column_values entries;
    buffer *indexes; /* 32 bits for each value of the column */
    buffer *slots, *firsts;
} distinct_values;

typedef struct {
    size_t most;
    bool is_hasty;          /* gives up if the first values hardly repeat */
    uint64_t least, spread; /* of integers: all are at most `spread` above `least`; else UINT64_MAX */
} distinct_search;

bool distinct_find(distinct_values *found, const column_values *column, distinct_search search);
void distinct_free(distinct_values *found);
