#include "format/parquet/read/dictionary.h"

enum { LENGTH_BYTES = 4, STARTS_AT_ONCE = 1024 };

static bool find_starts(page_dictionary *dictionary, page_source *source, page_cursor *cursor)
{
    size_t count = (size_t)dictionary->count + 1, size = count * sizeof(uint32_t);
    uint32_t piece[STARTS_AT_ONCE], *starts = piece, start = 0;
    if (source_has_room(source, dictionary->start_block, size)) {
        starts = (uint32_t *)source_reserve(source, &dictionary->start_block, size);
        dictionary->starts = (page_bytes){(uint8_t *)starts, 0, size};
    } else {
        dictionary->starts = (page_bytes){NULL, source->scratch->size, size};
    }
    for (size_t i = 0, held = 0; i < count; i++) {
        starts[held++] = start;
        if (starts == piece && (held == STARTS_AT_ONCE || i + 1 == count)) {
            if (!source->scratch->append(source->scratch, (span){(uint8_t *)piece, held * sizeof *piece},
                                         source->why))
                return false;
            held = 0;
        }
        uint32_t length = 0;
        if (i + 1 < count && (!cursor_u32(cursor, &length) || !cursor_skip(cursor, length)))
            return false;
        start += LENGTH_BYTES + length;
        dictionary->longest = size_max(dictionary->longest, length);
    }
    return true;
}

bool dictionary_load(page_dictionary *dictionary, page_walk *walk, const page_header *header, uint32_t width)
{
    page_source *source = walk->source;
    dictionary->count = header->values;
    dictionary->longest = dictionary->width = width;
    if (header->encoding != PARQUET_PLAIN && header->encoding != PARQUET_PLAIN_DICTIONARY)
        return source_fail(source, "a dictionary has an unknown encoding");
    if ((uint64_t)header->values * (width ? width : LENGTH_BYTES) > header->plain_bytes)
        return source_fail(source, "a dictionary has fewer values than it says");
    if (!page_unpack(walk, header, true, &dictionary->entry_block, &dictionary->entries))
        return false;
    page_cursor cursor = {0};
    cursor_open(&cursor, source, dictionary->entries);
    dictionary->is_loaded = width || find_starts(dictionary, source, &cursor);
    cursor_close(&cursor);
    return dictionary->is_loaded;
}

void dictionary_free(page_dictionary *dictionary, page_source *source)
{
    source_release(source, &dictionary->entry_block);
    source_release(source, &dictionary->start_block);
    *dictionary = (page_dictionary){0};
}

ROW_LOOP void dictionary_gather(const page_dictionary *dictionary, const uint32_t *indexes, size_t count,
                                span *values)
{
    const uint8_t *entries = dictionary->entries.data;
    const uint32_t *starts = (const uint32_t *)dictionary->starts.data;
    size_t width = dictionary->width, null = dictionary->count;
    for (size_t i = 0; width && i < count; i++)
        values[i] = indexes[i] == null ? NULL_VALUE : (span){entries + indexes[i] * width, width};
    for (size_t i = 0; !width && i < count; i++) {
        uint32_t start = starts[indexes[i]] + LENGTH_BYTES;
        values[i] = indexes[i] == null ? NULL_VALUE : (span){entries + start, starts[indexes[i] + 1] - start};
    }
}

bool dictionary_locate(const page_dictionary *dictionary, page_source *source, uint32_t index,
                       page_bytes *entry)
{
    uint32_t bounds[2];
    if (dictionary->width)
        *entry = page_bytes_part(dictionary->entries, (uint64_t)index * dictionary->width, dictionary->width);
    else if (page_bytes_copy(
                 source, page_bytes_part(dictionary->starts, index * sizeof *bounds, sizeof bounds), bounds))
        *entry = page_bytes_part(dictionary->entries, bounds[0] + LENGTH_BYTES,
                                 bounds[1] - bounds[0] - LENGTH_BYTES);
    else
        return false;
    return true;
}
