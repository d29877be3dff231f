/* Finds a file's header below its titles, and lines its columns up with the table's. */
#pragma once

#include "master/input/preview.h"
#include "proto/plan/chunk.h"

enum { SEARCHED_ROWS = 100 };

typedef struct {
    row_extent row;
    bool has_keys; /* if not, it is the first row that is not empty */
    uint32_t titles, blank_rows;
} found_header;

static inline bool options_have_header(const input_options *options)
{
    return !options->no_header && options->column_count == 0;
}

/* Without a header this finds the first data row. False if there is no such row. Drops nothing. */
bool header_find(preview *front, const dialect *format, const table_request *request, found_header *found);

/* The fields of the row last seen: their values, or with `raw` their bytes. */
bytes *header_names(const preview *front, const dialect *format, const row_extent *row, bool raw);
