#include "master/input/gather.h"

size_t gather_run_end(const listing *list, size_t first, uint64_t small_bytes, size_t chunk_bytes)
{
    size_t end = first;
    for (uint64_t size = 0; end < size_min(list->count, first + MAX_SECTIONS); end++) {
        const listed_file *file = &list->files[end];
        if (!file->is_regular || file->size >= small_bytes || (size += file->size) > chunk_bytes)
            return size_max(end, first + 1);
    }
    return end;
}

bool gather_has_room(const gathered_chunk *gathered, const buffer *text, size_t chunk_bytes)
{
    return gathered->rows.section_count < MAX_SECTIONS && !text == !gathered->rows.text &&
           buffer_span(gathered->rows.text).size + buffer_span(text).size <= chunk_bytes;
}

void gather_add(gathered_chunk *gathered, file_section section, buffer *text, uint64_t stored_bytes,
                size_t chunk_bytes)
{
    chunk *rows = &gathered->rows;
    APPEND(rows->sections, rows->section_count) = section;
    gathered->stored_bytes += stored_bytes;
    if (!rows->text) {
        rows->text = text;
        return;
    }
    size_t size = rows->text->size + text->size;
    if (size > rows->text->capacity)
        buffer_grow(&rows->text, size_min(8 * size, chunk_bytes));
    memcpy(rows->text->data + rows->text->size, text->data, text->size);
    rows->text->size = size;
    buffer_release(text);
}
