#include "storage/s3/read/object_reader.h"

#include <stdlib.h>

#define MOST_AHEAD_BYTES (64 * MIB)
/* Most streams are opened only to see how a table starts, so they run ahead only from here on. */
#define STREAM_START_BYTES (512 * KIB)
#define PIECE_BYTES (4 * MIB)

typedef struct {
    uint64_t fingerprint;
    uint64_t passed, fetched, end;
} expected_range;

typedef struct {
    range_reader base;
    object_cache *cache;
    patience limit;
    expected_range *ranges;
    size_t range_count;
} object_reader;

static void run_ahead(object_reader *self, const stored_file *file, expected_range *range, uint64_t reached)
{

    size_t ahead = size_min(object_cache_share(self->cache), MOST_AHEAD_BYTES) / self->range_count;
    size_t step = object_request_bytes(ahead);
    range->fetched = size_max(range->fetched, range->passed);
    while (range->fetched < range->end &&
           (range->fetched <= reached || range->fetched + step <= reached + ahead)) {
        uint64_t wanted = size_min(range->end, object_request_end(range->fetched, step));
        range->fetched = object_cache_fetch(self->cache, file, range->fetched, wanted, step);
        if (range->fetched < wanted)
            return;
    }
}

static void expect(range_reader *base, const stored_file *file, uint64_t offset, uint64_t size)
{
    object_reader *self = (object_reader *)base;
    if (self->range_count && self->ranges[0].fingerprint != file->fingerprint)
        self->range_count = 0;
    if (offset >= file->size || !size)
        return;
    self->ranges = reallocate(self->ranges, ++self->range_count, sizeof *self->ranges);
    expected_range *range = &self->ranges[self->range_count - 1];
    *range =
        (expected_range){file->fingerprint, offset, offset, offset + size_min(size, file->size - offset)};
    run_ahead(self, file, range, offset);
}

static expected_range *range_at(const object_reader *self, const stored_file *file, uint64_t offset)
{
    for (size_t i = self->range_count; i-- > 0;) {
        expected_range *range = &self->ranges[i];
        if (range->fingerprint == file->fingerprint && range->passed <= offset && offset < range->end)
            return range;
    }
    return NULL;
}

/* The range lies within the object. */
static bool read_into(object_reader *self, const stored_file *file, uint64_t offset, size_t size, uint8_t *to,
                      failure *why)
{
    expected_range *range = range_at(self, file, offset);
    if (range) {
        object_cache_pass(self->cache, file, range->passed, offset);
        range->passed = offset;
        run_ahead(self, file, range, offset + size);
    }
    bool ok = object_cache_read(self->cache, file, offset, size, to, self->limit, why);
    if (range && offset + size >= range->end) {
        object_cache_pass(self->cache, file, offset, range->end);
        *range = self->ranges[--self->range_count];
    }
    return ok;
}

static size_t size_within(const stored_file *file, uint64_t offset, size_t size)
{
    return size_min(size, file->size - size_min(offset, file->size));
}

static bool read_range(range_reader *base, const stored_file *file, uint64_t offset, size_t size,
                       buffer **text, failure *why)
{
    size = size_within(file, offset, size);
    if (*text)
        (*text)->size = 0;
    buffer_grow(text, size);
    (*text)->size = size;
    return read_into((object_reader *)base, file, offset, size, (*text)->data, why);
}

static void release_reader(range_reader *base)
{
    free(((object_reader *)base)->ranges);
    free(base);
}

range_reader *object_reader_new(object_cache *cache, patience limit)
{
    object_reader *self = allocate(1, sizeof *self);
    *self = (object_reader){
        {.read = read_range, .release = release_reader, .expect = expect}, cache, .limit = limit};
    return &self->base;
}

typedef struct {
    byte_stream base;
    object_reader reader;
    stored_file file;
    int stop_bell;
    uint64_t at;
} object_stream;

static ssize_t read_at(byte_stream *base, uint8_t *to, size_t size, uint64_t offset, failure *why)
{
    object_stream *self = (object_stream *)base;
    size = size_within(&self->file, offset, size);
    /* A footer is read each time that its file is opened, and a long range is best fetched in pieces. */
    if (size <= OBJECT_HEAD_BYTES || size > 2 * PIECE_BYTES)
        object_cache_fetch(self->reader.cache, &self->file, offset, offset + size, PIECE_BYTES);
    bool ok = object_cache_read(self->reader.cache, &self->file, offset, size, to, self->reader.limit, why);
    return ok ? (ssize_t)size : -1;
}

static ssize_t produce(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    object_stream *self = (object_stream *)base;
    size = size_within(&self->file, self->at, size);
    if (self->at < STREAM_START_BYTES) {
        uint64_t end = self->at < OBJECT_HEAD_BYTES ? OBJECT_HEAD_BYTES : STREAM_START_BYTES;
        size = size_min(size, end - self->at);
        object_cache_fetch(self->reader.cache, &self->file, self->at, end, STREAM_START_BYTES);
    } else if (!self->reader.range_count) {
        expect(&self->reader.base, &self->file, self->at, UINT64_MAX);
    }
    if (!read_into(&self->reader, &self->file, self->at, size, to, why))
        return -1;
    self->at += size;
    return (ssize_t)size;
}

static void release_stream(byte_stream *base)
{
    free(((object_stream *)base)->reader.ranges);
}

byte_stream *object_stream_open(object_cache *cache, stored_file file, int stop_bell)
{
    object_stream *self = allocate(1, sizeof *self);
    *self = (object_stream){{.produce = produce,
                             .release = release_stream,
                             .name = (const char *)file.name.data,
                             .read_at = read_at},
                            {.cache = cache, .limit.stop_bell = &self->stop_bell},
                            file,
                            .stop_bell = stop_bell};
    return &self->base;
}
