/* A slice: some neighbouring rows of one row group, and where the columns that a job needs of them lie. A
 * section's `layout` is a list of them, so that no worker reads a footer. */
#pragma once

#include "format/parquet/schema.h"

typedef struct {
    uint32_t column; /* of the table */
    column_type type;
    bool is_optional;
    parquet_codec codec;
    uint64_t offset, stored_bytes; /* in the file, or in the section's text if it has any */
} slice_column;

typedef struct {
    uint64_t group_start, group_rows; /* the row group's place among the file's rows */
    uint64_t start, rows;             /* within it */
    slice_column *columns;            /* one that is left out has only nulls */
    size_t column_count;
} slice;

void slice_write(bytes *layout, const slice *rows);
/* Frees and replaces the columns of `rows`. It checks all but the offsets. */
void slice_read(thrift_reader *layout, uint32_t table_columns, slice *rows);
