#include "storage/local/scratch_file.h"

#include "storage/local/file.h"

#include <stdlib.h>

typedef struct {
    scratch_file base;
    temp_file file;
} local_scratch;

static bool append(scratch_file *base, span text, failure *why)
{
    temp_file *file = &((local_scratch *)base)->file;
    bool ok = temp_file_append(file, text, why);
    base->size = file->size;
    return ok;
}

static bool read_back(scratch_file *base, void *to, size_t size, uint64_t offset, failure *why)
{
    return temp_file_read(&((local_scratch *)base)->file, to, size, offset, why);
}

static void clear(scratch_file *base)
{
    temp_file_close(&((local_scratch *)base)->file);
    base->size = 0;
}

static void release(scratch_file *base)
{
    clear(base);
    free(base);
}

scratch_file *local_scratch_new(const char *folder)
{
    local_scratch *self = allocate(1, sizeof *self);
    *self = (local_scratch){{append, read_back, clear, release, 0}, {.folder = folder}};
    return &self->base;
}
