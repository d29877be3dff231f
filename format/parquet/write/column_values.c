#include "format/parquet/write/column_values.h"

#include "common/base/group.h"
#include "format/value/cell.h"

enum { SHORT_BYTES = 32 };

/* Counts in `count` rows, of which `valid` were not null. */
static void count_rows(column_values *column, const uint8_t *is_valid, size_t count, size_t valid)
{
    if (valid < count && column->rows == column->count) {
        memset(buffer_room(&column->is_valid, column->rows), true, column->rows);
        column->is_valid->size = column->rows;
    }
    column->rows += count;
    column->count += valid;
    if (column->rows > column->count) {
        memcpy(buffer_room(&column->is_valid, count), is_valid, count);
        column->is_valid->size += count;
    }
}

/* Takes rows until one has a null or anything unusual, and returns how many. */
ALWAYS_INLINE size_t add_full(column_values *column, const uint8_t **rows, const uint8_t *const *ends,
                              size_t count, size_t width)
{
    uint8_t *to = buffer_room(&column->data, count * width);
    size_t i = 0;
    for (; i < count && rows[i][0] == width + 1 && rows[i] + 1 + width <= ends[i]; i++) {
        const uint8_t *cell = rows[i];
        rows[i] = cell + 1 + width;
        memcpy(to + i * width, cell + 1, width);
    }
    column->data->size += i * width;
    return i;
}

ALWAYS_INLINE const uint8_t *add_any(column_values *column, const uint8_t **rows, const uint8_t *const *ends,
                                     size_t count, bool is_fixed)
{
    uint8_t is_valid[GROUP_ROWS], *to = buffer_room(&column->data, 1);
    uint8_t *limit = column->data->data + column->data->capacity;
    uint32_t unused[GROUP_ROWS];
    uint32_t *sizes = is_fixed ? unused : (uint32_t *)buffer_room(&column->sizes, count * sizeof *sizes);
    size_t valid = 0, width = column->type->width;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *cell = rows[i], *value = cell + 1;
        size_t has_value = *cell != CELL_NULL, size = *cell - has_value;
        if (UNLIKELY(*cell >= CELL_MISFIT)) {
            size = *cell == CELL_LONG ? (uint32_t)load_u64(value) : UINT32_MAX;
            value = cell + CELL_HEADER_BYTES;
        }
        if (UNLIKELY((ptrdiff_t)size > ends[i] - value || (is_fixed && size != width * has_value)))
            return cell;
        if (UNLIKELY(size > (size_t)(limit - to))) {
            column->data->size = (size_t)(to - column->data->data);
            to = buffer_room(&column->data, size);
            limit = column->data->data + column->data->capacity;
        }
        memcpy(to, value, SHORT_BYTES);
        to = LIKELY(size <= SHORT_BYTES) ? to + size : copy_with_slack(to, (span){value, size});
        rows[i] = value + size;
        sizes[valid] = (uint32_t)size;
        is_valid[i] = (uint8_t)has_value;
        valid += has_value;
    }
    column->data->size = (size_t)(to - column->data->data);
    if (!is_fixed)
        column->sizes->size += valid * sizeof *sizes;
    count_rows(column, is_valid, count, valid);
    return NULL;
}

ROW_LOOP const uint8_t *column_values_add_cells(column_values *column, const uint8_t **rows,
                                                const uint8_t *const *ends, size_t count)
{
    size_t width = column->type->width, done = 0;
    if (!width)
        return add_any(column, rows, ends, count, false);
    if (column->rows == column->count && (width == 4 || width == 8)) {
        done = width == 4 ? add_full(column, rows, ends, count, 4) : add_full(column, rows, ends, count, 8);
        column->count = column->rows += done;
    }
    return done < count ? add_any(column, rows + done, ends + done, count - done, true) : NULL;
}

ROW_LOOP void column_values_add(column_values *column, const span *values, size_t count)
{
    size_t total = 0, valid = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i].size;
    bool is_fixed = column->type->width;
    uint8_t is_valid[GROUP_ROWS], *to = buffer_room(&column->data, total);
    uint32_t unused[GROUP_ROWS];
    uint32_t *sizes = is_fixed ? unused : (uint32_t *)buffer_room(&column->sizes, count * sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        is_valid[i] = values[i].data != NULL;
        if (values[i].data) {
            to = copy_with_slack(to, values[i]);
            sizes[valid++] = (uint32_t)values[i].size;
        }
    }
    column->data->size += total;
    if (!is_fixed)
        column->sizes->size += valid * sizeof *sizes;
    count_rows(column, is_valid, count, valid);
}

/* A block that is mostly unused is given up, or columns that are long in turn would all keep theirs. */
static void clear(buffer **block, bool keeps_room)
{
    if (*block && (keeps_room || (*block)->size >= (*block)->capacity / 4)) {
        (*block)->size = 0;
    } else {
        buffer_release(*block);
        *block = NULL;
    }
}

void column_values_clear(column_values *column, bool keeps_room)
{
    clear(&column->data, keeps_room);
    clear(&column->sizes, keeps_room);
    clear(&column->is_valid, keeps_room);
    column->rows = column->count = 0;
}

void column_values_free(column_values *column)
{
    buffer_release(column->data);
    buffer_release(column->sizes);
    buffer_release(column->is_valid);
    *column = (column_values){.type = column->type};
}
