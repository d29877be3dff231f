#include "format/parquet/read/source.h"

#include "format/text/row.h"

bool source_fail(page_source *source, const char *cause)
{
    return fail(source->why, STATUS_INPUT, "the Parquet file is damaged: %s", cause);
}

bool source_fail_long_value(page_source *source)
{
    return row_fail_too_long("a value", source->value_limit_bytes, "", source->why);
}

static size_t capacity_of(const buffer *block)
{
    return block ? block->capacity : 0;
}

bool source_has_room(const page_source *source, const buffer *block, size_t size)
{
    size_t rounded = size + size_min(size, 2 * MIB);
    return size <= size_max(capacity_of(block), source->window_bytes) ||
           source->held_bytes - capacity_of(block) + rounded <= source->memory_bytes;
}

void source_release(page_source *source, buffer **block)
{
    source->held_bytes -= capacity_of(*block);
    buffer_release(*block);
    *block = NULL;
}

uint8_t *source_reserve(page_source *source, buffer **block, size_t size)
{
    if (!*block || (*block)->capacity < size) {
        if (!source_has_room(source, *block, size))
            long_row_permit_take(source->permit, size);
        source_release(source, block);
        *block = buffer_new(size);
        source->held_bytes += (*block)->capacity;
    }
    (*block)->size = 0;
    return (*block)->data;
}

bool source_fetch(page_source *source, stored_window *window, uint64_t offset, size_t size, size_t ahead,
                  span *got)
{
    span held = source->text.data ? source->text : buffer_span(window->block);
    uint64_t start = source->text.data ? 0 : window->offset;
    if (!source->text.data && (offset < start || offset + size > start + held.size)) {
        size_t wanted = source_has_room(source, window->block, size + ahead) ? size + ahead : size;
        source_reserve(source, &window->block, wanted);
        source->held_bytes -= window->block->capacity;
        bool ok =
            source->files->read(source->files, source->file, offset, wanted, &window->block, source->why);
        source->held_bytes += capacity_of(window->block);
        if (!ok)
            return false;
        start = window->offset = offset;
        held = buffer_span(window->block);
    }
    if (offset + size > start + held.size)
        return source_fail(source, "a page lies past its end");
    *got = (span){held.data + (offset - start), size};
    return true;
}
