#include "format/parquet/read/slice.h"

#include "format/layout.h"

#include <stdlib.h>

#define MOST_COUNT ((uint64_t)1 << POSITION_OFFSET_BITS)

void slice_write(bytes *layout, const slice *rows)
{
    const uint64_t head[] = {rows->group_start, rows->group_rows, rows->start, rows->rows,
                             rows->column_count};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        thrift_add_varint(layout, head[i]);
    for (size_t index = 0; index < rows->column_count; index++) {
        const slice_column *one = &rows->columns[index];
        const uint64_t numbers[] = {one->column, one->is_optional, one->codec, one->offset,
                                    one->stored_bytes};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            thrift_add_varint(layout, numbers[i]);
        schema_element_write(layout, span_of(""), &one->type);
    }
}

void slice_read(thrift_reader *layout, uint32_t table_columns, slice *rows)
{
    free(rows->columns);
    rows->columns = NULL;
    rows->column_count = 0;
    rows->group_start = thrift_varint(layout, MOST_COUNT);
    rows->group_rows = thrift_varint(layout, MOST_COUNT - rows->group_start);
    rows->start = thrift_varint(layout, rows->group_rows);
    rows->rows = thrift_varint(layout, rows->group_rows - rows->start);
    for (uint64_t left = thrift_varint(layout, table_columns); left && !layout->has_failed; left--) {
        slice_column one = {.column = (uint32_t)thrift_varint(layout, table_columns - 1)};
        one.is_optional = thrift_varint(layout, 1);
        one.codec = (parquet_codec)thrift_varint(layout, CODEC_LZ4_RAW);
        one.offset = thrift_varint(layout, MOST_COUNT);
        one.stored_bytes = thrift_varint(layout, MOST_COUNT);
        one.type = schema_element_read(layout).type;
        thrift_require(layout, one.type.kind != TYPE_NESTED && one.type.kind != TYPE_NULL &&
                                   one.codec != CODEC_LZO && one.codec != CODEC_BROTLI);
        APPEND(rows->columns, rows->column_count) = one;
    }
}
