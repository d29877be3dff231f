#include "storage/range_stream.h"

#define MOST_READ_BYTES (128 * KIB)

typedef struct {
    byte_stream base;
    range_reader *files;
    const stored_file *file;
    uint64_t at;
    buffer *piece;
} range_stream;

static ssize_t produce(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    range_stream *self = (range_stream *)base;
    size = size_min(size_min(size, MOST_READ_BYTES), self->file->size - self->at);
    if (!size)
        return 0;
    if (!self->files->read(self->files, self->file, self->at, size, &self->piece, why))
        return -1;
    memcpy(to, self->piece->data, self->piece->size);
    self->at += self->piece->size;
    return (ssize_t)self->piece->size;
}

static void release(byte_stream *base)
{
    buffer_release(((range_stream *)base)->piece);
}

byte_stream *range_stream_open(range_reader *files, const stored_file *file)
{
    range_stream *self = allocate(1, sizeof *self);
    *self = (range_stream){{produce, release, .name = (const char *)file->name.data}, files, .file = file};
    range_reader_expect(files, file, 0, file->size);
    return &self->base;
}
