/* A chunk: whole rows of one file, and perhaps of some small files after it. */
#pragma once

#include "common/base/buffer.h"

#include <stdlib.h>

/* A position is a file's index in its table, then an offset in that file's text. */
enum { POSITION_OFFSET_BITS = 44, MAX_FILES = 1000000, MAX_RIDERS = 63 };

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

/* Rows of a later file. A chunk of their own would cost more to pass on than to join. */
typedef struct {
    chunk_file file;
    uint64_t position, first_line, size;
} chunk_rider;

typedef struct {
    const chunk_file *file;
    uint64_t position; /* of its first byte; the same in every epoch */
    uint64_t first_line;
    buffer *text;        /* its bytes, or NULL for a range */
    uint64_t size;       /* less its riders'; a range starts at the offset in `position` */
    chunk_rider *riders; /* their text follows, in order; they borrow what their files point to */
    size_t rider_count;
} chunk;

/* The positions from the chunk's on that no other chunk has. */
static inline uint64_t chunk_extent(const chunk *rows)
{
    if (!rows->rider_count)
        return rows->size;
    const chunk_rider *last = &rows->riders[rows->rider_count - 1];
    return last->position + last->size - rows->position;
}

static inline void chunk_free(chunk *rows)
{
    buffer_release(rows->text);
    free(rows->riders);
}

static inline uint64_t position_offset(uint64_t position)
{
    return position & (((uint64_t)1 << POSITION_OFFSET_BITS) - 1);
}
