/* Records, and batches of them.
 *
 * A record is the msgpack array [tag, key, slot...]. Only two of msgpack's forms are used for each header, so
 * that a cursor reads a record in a few nanoseconds. A batch is a bin that holds an index, then records
 * grouped by partition. */
#pragma once

#include "common/base/group.h"
#include "proto/plan/job.h"
#include "proto/plan/partition.h"

enum {
    RECORD_TAG_NULL = 2, /* added to the side */
    RECORD_FIXARRAY = 0x90,
    RECORD_FIXARRAY_ITEMS = 15,
    RECORD_ARRAY32 = 0xdd,
    RECORD_BIN8 = 0xc4,
    RECORD_BIN32 = 0xc6,
};
enum { SHORT_KEY_BYTES = 16 }; /* most keys, which one narrow move copies */

static inline size_t record_header_bytes(size_t field_bytes)
{
    return field_bytes <= UINT8_MAX ? 2 : 5;
}

/* What comes before a record's key: the array's header, and the tag. */
static inline size_t record_lead_bytes(size_t width)
{
    return width < RECORD_FIXARRAY_ITEMS ? 2 : 6;
}

ALWAYS_INLINE uint8_t *record_put_long_header(uint8_t *to, uint8_t marker, size_t size)
{
    uint32_t big_endian = __builtin_bswap32((uint32_t)size);
    to[0] = marker;
    return mempcpy(to + 1, &big_endian, sizeof big_endian);
}

/* No less than the record takes. `fields` is its key, and each next field is `stride` spans on. */
ALWAYS_INLINE size_t record_bound(const span *fields, size_t stride, size_t width)
{
    size_t size = 6 + 5 * width;
    for (size_t field = 0; field < width; field++)
        size += fields[field * stride].size;
    return size;
}

ALWAYS_INLINE uint8_t *record_put(uint8_t *to, uint8_t tag, const span *fields, size_t stride, size_t width)
{
    if (width < RECORD_FIXARRAY_ITEMS)
        *to++ = (uint8_t)(RECORD_FIXARRAY + width + 1);
    else
        to = record_put_long_header(to, RECORD_ARRAY32, width + 1);
    *to++ = tag;
    for (size_t field = 0; field < width; field++) {
        span value = fields[field * stride];
        to[0] = RECORD_BIN8;
        to[1] = (uint8_t)value.size;
        if (!field && LIKELY(value.size <= SHORT_KEY_BYTES)) {
            to = (uint8_t *)memmove(to + 2, value.data, SHORT_KEY_BYTES) + value.size;
            continue;
        }
        to = LIKELY(value.size <= UINT8_MAX) ? to + 2 : record_put_long_header(to, RECORD_BIN32, value.size);
        to = copy_with_slack(to, value);
    }
    return to;
}

/* The field whose header is at `at`, in a record that records_read() has passed. The next follows its end. */
ALWAYS_INLINE span record_field(const uint8_t *at)
{
    if (LIKELY(at[0] == RECORD_BIN8))
        return (span){at + 2, at[1]};
    return (span){at + 5, __builtin_bswap64(load_u64(at + 1)) >> 32};
}

/* A field of a record that records_read() has passed, given where its key starts. */
ALWAYS_INLINE span record_field_at(const uint8_t *key, size_t field)
{
    span value = record_field(key);
    while (field--)
        value = record_field(value.data + value.size);
    return value;
}

/* Where the header of a field that records_read() gave is. */
ALWAYS_INLINE const uint8_t *record_field_start(span field)
{
    return field.data - record_header_bytes(field.size);
}

/* Fills the group from the front of `text`, and takes those records off it. It stops before one that is cut
 * short or malformed. `text` has SLACK_BYTES after it. */
void records_read(span *text, group *into);
/* Fills the group from records that records_read() has passed, given where each one's key starts. */
void records_fetch(const uint8_t *const *keys, size_t count, group *into);

/* Where an index can go that shares a buffer with its records: aligned, and clear of their slack. */
static inline size_t records_end_aligned(size_t record_bytes)
{
    return (record_bytes / 32 + 1) * 32 + SLACK_BYTES;
}

#define MAX_PAYLOAD_BYTES (72 * MIB) /* of any message, and so of any batch */

/* An entry of a batch's index, little-endian. Offsets count from the end of the index. */
typedef struct __attribute__((packed)) {
    uint32_t end, records;
} batch_entry;

static inline size_t batch_index_bytes(size_t parts)
{
    return 5 + parts * sizeof(batch_entry);
}

/* Writes the header, and returns the entries for the caller to fill. */
batch_entry *batch_start(uint8_t *batch, size_t parts);
/* Whether a batch from the network has a sound index. Its records are checked as they are read. */
bool batch_is_sound(span batch, size_t parts);

static inline const batch_entry *batch_entries(const uint8_t *batch)
{
    return (const batch_entry *)(batch + batch_index_bytes(0));
}

static inline span batch_part(const uint8_t *batch, size_t parts, size_t part)
{
    const batch_entry *entries = batch_entries(batch);
    uint32_t start = part ? entries[part - 1].end : 0;
    return (span){batch + batch_index_bytes(parts) + start, entries[part].end - start};
}
