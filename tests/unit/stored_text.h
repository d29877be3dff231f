/* A file in memory, for a range_reader to read. */
#pragma once

#include "storage/storage.h"

static bytes stored;
static size_t reads, bytes_read;

static inline bool read_stored(range_reader *self, const stored_file *file, uint64_t offset, size_t size,
                               buffer **text, failure *why)
{
    (void)self, (void)file, (void)why;
    buffer_release(*text);
    *text = buffer_copy((span){stored.data + offset, size_min(size, stored.size - offset)});
    reads++;
    bytes_read += (*text)->size;
    return true;
}
