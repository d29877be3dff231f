/* A cell is one value of a row that is to become Parquet, and the row is its cells end to end. */
#pragma once

#include "format/value/column.h"

/* Any other first byte is the value's size plus one. A long value's size is in the next four. */
enum { CELL_NULL = 0, CELL_MISFIT = 254, CELL_LONG = 255, CELL_HEADER_BYTES = 5 };

/* Writes at most CELL_HEADER_BYTES more than the value, and touches SLACK_BYTES past that. */
ALWAYS_INLINE uint8_t *cell_put(span value, uint8_t *to)
{
    *to++ = value.data ? (uint8_t)(value.size + 1) : CELL_NULL;
    if (UNLIKELY(value.size + 1 >= CELL_MISFIT)) {
        to[-1] = CELL_LONG;
        to = mempcpy(to, &(uint32_t){(uint32_t)value.size}, sizeof(uint32_t));
    }
    return value.data ? copy_with_slack(to, value) : to;
}
