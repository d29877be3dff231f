/* Reads an unpacked page from front to back, whether it is in memory or in the scratch file. */
#pragma once

#include "format/parquet/read/source.h"

typedef struct {
    const uint8_t *data; /* with SLACK_BYTES after it; NULL if it is in the scratch file */
    uint64_t offset, size;
} page_bytes;

static inline page_bytes page_bytes_part(page_bytes whole, uint64_t start, uint64_t size)
{
    return (page_bytes){whole.data ? whole.data + start : NULL, whole.offset + start, size};
}

bool page_bytes_copy(page_source *source, page_bytes from, void *to);

/* Zeroed, it is closed. */
typedef struct {
    const uint8_t *at, *end; /* what is in memory */
    page_bytes later;
    buffer *window;
    page_source *source;
} page_cursor;

void cursor_open(page_cursor *cursor, page_source *source, page_bytes page);
void cursor_close(page_cursor *cursor);
page_bytes cursor_rest(const page_cursor *cursor);
bool cursor_refill(page_cursor *cursor, size_t size);
bool cursor_skip(page_cursor *cursor, uint64_t size);
bool cursor_varint(page_cursor *cursor, uint64_t *value);
bool cursor_u32(page_cursor *cursor, uint32_t *value);

static inline size_t cursor_ready(const page_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

/* Makes `size` bytes ready, which may move those that were. */
static inline bool cursor_need(page_cursor *cursor, size_t size)
{
    return LIKELY(cursor_ready(cursor) >= size) || cursor_refill(cursor, size);
}
