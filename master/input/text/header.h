/* Finds a file's header below its titles. */
#pragma once

#include "master/input/preview.h"
#include "proto/plan/chunk.h"

enum { SEARCHED_ROWS = 100 };

typedef struct {
    row_extent row;
    bool has_keys; /* if not, it is the first row that is not empty */
    uint32_t titles, blank_rows;
    uint32_t notes;         /* titles that start with #, which need no warning */
    uint32_t later_keys_at; /* without `has_keys`: where a row starts that has them, or 0 */
} found_header;

static inline bool options_have_header(const input_options *options)
{
    return !options->no_header && options->column_count == 0;
}

/* Drops lines that start with ## and have another line of notes below them, however many there are. */
void header_drop_preamble(preview *front, const input_options *options);
/* Without a header this finds the first data row. False if there is no such row. Drops nothing. */
bool header_find(preview *front, const dialect *format, const table_request *request, found_header *found);

/* The fields of the row last seen: their values, or with `raw` their bytes. */
bytes *header_names(const preview *front, const dialect *format, const row_extent *row, bool raw);
