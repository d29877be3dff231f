/* Opens one of a table's files as UTF-8 text, and reads as far as its first data row. */
#pragma once

#include "master/input/table_files.h"
#include "storage/codec/decoder.h"

typedef struct parquet_file parquet_file;

typedef struct {
    table *input;
    size_t index;
    byte_stream *stored; /* the lowest of the streams in front.text */
    compression packing; /* if it is gzip or zstd */
    bool is_packed;      /* with any codec */
    bool is_archive;     /* which is why it could not be opened */
    preview front;
    bool has_text;         /* before any line was skipped */
    bool is_blank;         /* after the lines that are skipped */
    bool is_empty;         /* it has no header, and no row */
    parquet_file *parquet; /* if it is one; its text is then not to be read */
} table_file;

/* While a table is being opened, a file that is not empty gives it its dialect and columns. A reader
 * must be closed after a failure too. */
bool table_file_open(table_file *file, table *input, size_t index, const window_budget *windows,
                     int stop_bell, failure *why);
/* Only the first step of that: it leaves the bytes, decompressed, in front.text. */
bool table_file_decode(table_file *file, const window_budget *windows, int stop_bell, failure *why);
void table_file_close(table_file *file);

/* Whether its text is a regular file's own bytes, at the same offsets. */
bool table_file_is_plain(const table_file *file);
