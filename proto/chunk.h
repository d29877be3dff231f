/* A chunk: whole rows of one file. */
#pragma once

#include "common/buffer.h"

/* A position is a file's index in its table, then an offset in that file's text. */
enum { POSITION_OFFSET_BITS = 44, MAX_FILES = 1000000 };

typedef struct {
    bytes name;           /* for messages: the path as the user would write it, not yet escaped */
    uint32_t most_fields; /* see row_width */
    uint32_t *order;      /* the field that holds each of the table's columns; NULL if they are in order */
    size_t order_count;

    /* For a plain file whose ranges the workers read themselves; else `path` is empty. */
    bytes path; /* absolute, links resolved */
    uint64_t size, modified_ns;
    uint64_t fingerprint; /* file_fingerprint() */
} chunk_file;

typedef struct {
    const chunk_file *file;
    uint64_t position; /* of its first byte; the same in every epoch */
    uint64_t first_line;
    buffer *text;  /* its bytes, or NULL for a range */
    uint64_t size; /* a range starts at the offset in `position` */
} chunk;

static inline uint64_t position_offset(uint64_t position)
{
    return position & (((uint64_t)1 << POSITION_OFFSET_BITS) - 1);
}
