#include "proto/wire/record.h"

enum { SMALLEST_RECORD_BYTES = 4, READ_AHEAD_BYTES = 2048 };

/* Returns the record's end, or NULL. Headers may be read from the slack, but are then found to overrun. */
ALWAYS_INLINE const uint8_t *read_record(const uint8_t *at, const uint8_t *end, span *fields, size_t stride,
                                         size_t width, bool *null)
{
    uint8_t header[5] = {(uint8_t)(RECORD_FIXARRAY + width + 1)};
    size_t header_bytes = 1;
    if (width >= RECORD_FIXARRAY_ITEMS)
        header_bytes = (size_t)(record_put_long_header(header, RECORD_ARRAY32, width + 1) - header);
    if (UNLIKELY(memcmp(at, header, header_bytes) != 0 || at[header_bytes] > (RECORD_TAG_NULL | SIDE_RIGHT)))
        return NULL;
    *null = at[header_bytes] & RECORD_TAG_NULL;
    at += header_bytes + 1;
    for (size_t field = 0; field < width; field++) {
        span value = record_field(at);
        if (UNLIKELY(at[0] != RECORD_BIN8 && (at[0] != RECORD_BIN32 || value.size <= UINT8_MAX)))
            return NULL;
        if (UNLIKELY((ptrdiff_t)value.size > end - value.data))
            return NULL;
        fields[field * stride] = value;
        at = value.data + value.size;
    }
    return at;
}

ALWAYS_INLINE void read_records(span *text, group *into, size_t width)
{
    const uint8_t *at = text->data, *end = at + text->size;
    size_t count = 0, capacity = into->capacity;
    span *fields = into->fields;
    for (const uint8_t *next; count < capacity && at < end; count++, at = next) {
        __builtin_prefetch(at + READ_AHEAD_BYTES);
        if (!(next = read_record(at, end, fields + count, capacity, width, &into->null[count])))
            break;
    }
    into->count = count;
    *text = (span){at, (size_t)(end - at)};
}

void records_read(span *text, group *into)
{
    WITH_CONSTANT(into->width, read_records, text, into);
}

ALWAYS_INLINE void fetch_records(const uint8_t *const *keys, size_t count, group *into, size_t width)
{
    size_t stride = into->capacity;
    span *fields = into->fields;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = keys[i];
        for (size_t field = 0; field < width; field++) {
            span value = record_field(at);
            fields[field * stride + i] = value;
            at = value.data + value.size;
        }
        /* The processor drops some of a burst of prefetches, and the copy reads a little past the end. */
        __builtin_prefetch(at + SLACK_BYTES / 4);
    }
    into->count = count;
}

void records_fetch(const uint8_t *const *keys, size_t count, group *into)
{
    WITH_CONSTANT(into->width, fetch_records, keys, count, into);
}

batch_entry *batch_start(uint8_t *batch, size_t parts)
{
    return (batch_entry *)record_put_long_header(batch, RECORD_BIN32, parts * sizeof(batch_entry));
}

bool batch_is_sound(span batch, size_t parts)
{
    uint8_t header[5];
    batch_start(header, parts);
    if (batch.size < batch_index_bytes(parts) || memcmp(batch.data, header, sizeof header) != 0)
        return false;
    const batch_entry *entries = batch_entries(batch.data);
    uint32_t start = 0;
    for (size_t part = 0; part < parts; start = entries[part++].end)
        if (entries[part].end < start ||
            entries[part].records > (entries[part].end - start) / SMALLEST_RECORD_BYTES)
            return false;
    return start == batch.size - batch_index_bytes(parts);
}
