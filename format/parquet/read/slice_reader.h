/* Reads the slices of a section, with all their columns in step. */
#pragma once

#include "format/layout.h"
#include "format/parquet/read/column_reader.h"

/* Zeroed but for `source` and `table`, it has no section. */
typedef struct {
    page_source source;
    const table_format *table;

    /* The rows that slice_reader_next() last gave. */
    uint64_t row; /* the first's number in its file, from 0 */
    size_t count;
    column_reader *columns;
    size_t column_count;
    uint64_t groups_begun;

    thrift_reader layout;
    slice current;
    uint64_t file, end_row;
    bool can_resume;
} slice_reader;

/* If `text` has no data, the pages are read from the file. */
void slice_reader_begin(slice_reader *self, const file_section *section, span text);
/* Moves on to at most `max_rows` rows; none at the section's end. */
bool slice_reader_next(slice_reader *self, size_t max_rows);
/* Adds the file and the number of a row, from the last slice_reader_next(), to the failure. */
bool slice_reader_locate(const slice_reader *self, size_t row);
void slice_reader_free(slice_reader *self);
