/* What one column has gathered for a row group. */
#pragma once

#include "common/base/buffer.h"
#include "format/value/column.h"

/* Zeroed but for `type`, it is empty. */
typedef struct {
    const column_type *type;
    size_t rows, count;           /* `count` leaves out the nulls, as `data` and `sizes` do */
    buffer *data;                 /* the values, end to end */
    buffer *sizes;                /* 32 bits each, if they vary */
    buffer *is_valid;             /* a byte for each row, once there is a null */
    unsigned failed_dictionaries; /* in a row, in earlier row groups */
} column_values;

/* Takes the cell at the start of each of at most GROUP_ROWS rows, and moves them past it. Returns NULL, or
 * else a cell that is a misfit or is damaged. */
const uint8_t *column_values_add_cells(column_values *column, const uint8_t **rows,
                                       const uint8_t *const *ends, size_t count);
void column_values_add(column_values *column, const span *values, size_t count);
void column_values_clear(column_values *column, bool keeps_room);
void column_values_free(column_values *column);

static inline const uint32_t *column_values_sizes(const column_values *column)
{
    return column->sizes ? (const uint32_t *)column->sizes->data : NULL;
}
