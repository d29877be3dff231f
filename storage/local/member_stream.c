#include "storage/local/member_stream.h"

typedef struct {
    byte_stream base;
    const listed_file *file;
    uint64_t at;
} member_source;

static ssize_t read_at(byte_stream *base, uint8_t *to, size_t size, uint64_t offset, failure *why)
{
    const listed_file *file = ((member_source *)base)->file;
    size = size_min(size, file->size - size_min(offset, file->size));
    return !size || temp_file_read(file->spool, to, size, file->spool_offset + offset, why) ? (ssize_t)size
                                                                                            : -1;
}

static ssize_t read_member(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    member_source *self = (member_source *)base;
    ssize_t got = read_at(base, to, size, self->at, why);
    self->at += got > 0 ? (size_t)got : 0;
    return got;
}

static byte_stream *open_member(const listed_file *file, int stop_bell, failure *why)
{
    (void)stop_bell, (void)why;
    member_source *self = allocate(1, sizeof *self);
    *self = (member_source){{.produce = read_member, .name = file->path, .read_at = read_at}, file, 0};
    return &self->base;
}

const source_calls member_calls = {.open = open_member};
