#include "storage/local/file_writer.h"

#include <stdlib.h>

typedef struct {
    output_writer base;
    output_file *file;
} file_writer;

static bool write_frame(output_writer *base, uint64_t unit, uint64_t offset, buffer *frame, failure *why)
{
    (void)unit;
    output_file *file = ((file_writer *)base)->file;
    if (offset == NO_OFFSET)
        offset = output_file_claim(file, frame->size);
    bool ok =
        output_file_write_at(file, offset, buffer_span(frame)) || fail_to_write(output_file_name(file), why);
    buffer_release(frame);
    return ok;
}

static void release(output_writer *base)
{
    free(base);
}

output_writer *file_writer_new(output_file *file)
{
    file_writer *self = allocate(1, sizeof *self);
    *self = (file_writer){{.write = write_frame, .release = release}, file};
    return &self->base;
}
