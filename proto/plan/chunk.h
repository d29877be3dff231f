/* A chunk: whole rows of one file, or of some small files, which would cost more to pass on one by one than
 * to join. */
#pragma once

#include "format/layout.h"

#include <stdlib.h>

enum { MAX_SECTIONS = 64 };

typedef struct {
    file_section *sections; /* at least one, in order; on the master they borrow what their files point to */
    size_t section_count;
    buffer *text; /* of all of them, end to end; NULL if the worker reads them itself */
} chunk;

/* Takes over the text. */
static inline chunk chunk_of(file_section section, buffer *text)
{
    chunk rows = {.text = text};
    APPEND(rows.sections, rows.section_count) = section;
    return rows;
}

/* The positions from the chunk's on that no other chunk has. */
static inline uint64_t chunk_extent(const chunk *rows)
{
    const file_section *last = &rows->sections[rows->section_count - 1];
    return last->position + (last->rows ? last->rows : last->size) - rows->sections[0].position;
}

static inline void chunk_free(chunk *rows)
{
    buffer_release(rows->text);
    for (size_t i = 0; i < rows->section_count; i++)
        bytes_free(&rows->sections[i].layout);
    free(rows->sections);
}
