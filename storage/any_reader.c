#include "storage/any_reader.h"

#include "common/base/url.h"
#include "storage/s3/read/object_reader.h"

#include <stdlib.h>

typedef struct {
    range_reader base;
    range_reader *files, *objects;
} any_reader;

static range_reader *reader_of(range_reader *base, const stored_file *file)
{
    const any_reader *self = (any_reader *)base;
    return stored_file_is_object(file) ? self->objects : self->files;
}

static bool read_range(range_reader *base, const stored_file *file, uint64_t offset, size_t size,
                       buffer **text, failure *why)
{
    range_reader *reader = reader_of(base, file);
    return reader->read(reader, file, offset, size, text, why);
}

static void expect(range_reader *base, const stored_file *file, uint64_t offset, uint64_t size)
{
    range_reader_expect(reader_of(base, file), file, offset, size);
}

static void release(range_reader *base)
{
    any_reader *self = (any_reader *)base;
    self->files->release(self->files);
    self->objects->release(self->objects);
    free(self);
}

range_reader *any_reader_new(const data_access *access, object_cache *objects, const atomic_bool *cancelled)
{
    any_reader *self = allocate(1, sizeof *self);
    *self = (any_reader){{.read = read_range, .release = release, .expect = expect},
                         data_file_reader_new(access),
                         object_reader_new(objects, (patience){.cancelled = cancelled})};
    return &self->base;
}
