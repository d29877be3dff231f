/* The least and the greatest of a column's values, in the order that Parquet gives its type. */
#pragma once

#include "format/parquet/write/column_values.h"

enum { BOUND_BYTES = 64 };

typedef struct {
    uint8_t data[BOUND_BYTES];
    size_t size;
    bool is_exact; /* a value has it; else it was cut from a longer one */
} bound;

typedef struct {
    bool are_known;
    bound least, most;
} bounds;

bounds bounds_of(const column_values *column);
/* For floats. Those that have bounds have none. */
uint64_t bounds_count_nans(const column_values *column);
