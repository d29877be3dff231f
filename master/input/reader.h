/* Opens one of a table's files as UTF-8 text, and reads as far as its first data row. */
#pragma once

#include "master/input/decompress.h"
#include "master/input/files.h"

typedef struct {
    table *input;
    size_t index;
    source *stored; /* the lowest of the sources in front.text */
    compression packing;
    head front;
    bool has_text; /* before any line was skipped */
    bool is_empty; /* it has no header, and no row */
} reader;

/* While a table is being opened, a file that is not empty gives it its dialect and columns. A reader
 * must be closed after a failure too. */
bool reader_open(reader *file, table *input, size_t index, const window_budget *windows, int stop_bell,
                 failure *why);
void reader_close(reader *file);

/* Whether its text is a regular file's own bytes, at the same offsets. */
bool reader_is_plain(const reader *file);
