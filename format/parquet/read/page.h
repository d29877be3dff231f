/* Walks the pages of a column chunk by their headers. */
#pragma once

#include "format/parquet/parquet.h"
#include "format/parquet/read/source.h"

#define USUAL_PAGE_HEADER_BYTES ((size_t)256)

typedef struct {
    uint64_t kind, encoding, level_encoding;
    uint64_t offset; /* of what follows the header */
    uint32_t stored_bytes, plain_bytes, values;
    uint32_t repetition_bytes, level_bytes; /* these come first in version 2, and are never compressed */
    bool is_compressed, has_checksum;
    uint32_t checksum;
} page_header;

typedef struct {
    page_source *source;
    parquet_codec codec;
    uint64_t next, end; /* in the file */
    stored_window stored;
} page_walk;

/* Reads the next header, and moves past its page. */
bool page_next(page_walk *walk, page_header *header);
