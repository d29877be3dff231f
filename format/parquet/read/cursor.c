#include "format/parquet/read/cursor.h"

bool page_bytes_copy(page_source *source, page_bytes from, void *to)
{
    if (!from.data)
        return source->scratch->read(source->scratch, to, from.size, from.offset, source->why);
    memcpy(to, from.data, from.size);
    return true;
}

void cursor_open(page_cursor *cursor, page_source *source, page_bytes page)
{
    *cursor = (page_cursor){no_bytes, no_bytes, page, cursor->window, source};
    if (page.data)
        *cursor = (page_cursor){page.data, page.data + page.size, {page.data, 0, 0}, cursor->window, source};
}

void cursor_close(page_cursor *cursor)
{
    if (cursor->window)
        source_release(cursor->source, &cursor->window);
}

page_bytes cursor_rest(const page_cursor *cursor)
{
    size_t ready = cursor_ready(cursor);
    return cursor->later.data ? (page_bytes){cursor->at, 0, ready}
                              : (page_bytes){NULL, cursor->later.offset - ready, cursor->later.size + ready};
}

static bool fail_short(page_cursor *cursor)
{
    return source_fail(cursor->source, "a page ends before its last value");
}

bool cursor_refill(page_cursor *cursor, size_t size)
{
    page_bytes rest = cursor_rest(cursor);
    if (size > rest.size)
        return fail_short(cursor);
    size = size_clamp(cursor->source->window_bytes, size, rest.size);
    uint8_t *to = source_reserve(cursor->source, &cursor->window, size);
    cursor->at = to;
    cursor->end = to + size;
    cursor->later = page_bytes_part(rest, size, rest.size - size);
    return page_bytes_copy(cursor->source, page_bytes_part(rest, 0, size), to);
}

bool cursor_skip(page_cursor *cursor, uint64_t size)
{
    page_bytes rest = cursor_rest(cursor);
    if (size > rest.size)
        return fail_short(cursor);
    if (size <= cursor_ready(cursor))
        cursor->at += size;
    else
        cursor_open(cursor, cursor->source, page_bytes_part(rest, size, rest.size - size));
    return true;
}

bool cursor_varint(page_cursor *cursor, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        if (!cursor_need(cursor, 1))
            return false;
        uint8_t byte = *cursor->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return source_fail(cursor->source, "a number in a page is too long");
}

bool cursor_u32(page_cursor *cursor, uint32_t *value)
{
    if (!cursor_need(cursor, sizeof *value))
        return false;
    memcpy(value, cursor->at, sizeof *value);
    cursor->at += sizeof *value;
    return true;
}
