/* Reads one column chunk a batch of rows at a time, page after page. */
#pragma once

#include "format/parquet/read/slice.h"
#include "format/parquet/read/values.h"

typedef struct {
    slice_column about;

    /* The batch: rows `at` to `count` are still to be taken. */
    size_t at, count;
    bool is_indexed; /* it is in `indexes`, with the dictionary's count for a null; else in `values` */
    uint32_t *indexes;
    span *values;
    size_t longest;
    page_dictionary dictionary;

    page_walk walk;
    page_header dictionary_header;
    bool has_dictionary;
    uint64_t rows_left; /* in later pages */
    size_t page_rows;   /* not yet in a batch */
    buffer *page_block;
    value_decoder decoder;
    hybrid_decoder levels;
    bool has_older_levels;
    uint64_t older_level; /* the next one's number */
    page_bytes older_levels;
    uint32_t *is_valid; /* for rows whose levels are read, and values not */
    size_t level_count, capacity;
} column_reader;

/* It must not move afterwards. A batch has up to `capacity` rows, which is at most GROUP_ROWS. */
void column_reader_init(column_reader *self, page_source *source, const slice_column *about, uint64_t rows,
                        size_t capacity);
void column_reader_free(column_reader *self);

bool column_reader_skip(column_reader *self, uint64_t rows);
/* Lowers *rows to what one batch can have. The chunk must have rows left. */
bool column_reader_prepare(column_reader *self, size_t *rows);
/* Makes a batch unless it has one, and lowers *rows to what that has. */
bool column_reader_fill(column_reader *self, size_t *rows);
/* The batch's next values, without taking them. */
void column_reader_values(const column_reader *self, size_t count, span *values);
