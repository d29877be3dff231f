/* Chooses a column chunk's encoding, and writes its pages. */
#pragma once

#include "format/parquet/write/bounds.h"
#include "format/parquet/write/distinct.h"
#include "format/parquet/write/page_writer.h"

/* What a footer says of a chunk. */
typedef struct {
    uint64_t stored_bytes, plain_bytes, dictionary_bytes, nulls, nans;
    parquet_encoding encoding;
    bounds range;
} chunk_summary;

/* Zeroed but for the pages' codec, it is ready. */
typedef struct {
    page_writer pages;
    distinct_values distinct;
    buffer *page, *numbers;
} chunk_writer;

/* Appends to pages.out. */
chunk_summary chunk_writer_add(chunk_writer *self, column_values *column);
void chunk_writer_free(chunk_writer *self);
