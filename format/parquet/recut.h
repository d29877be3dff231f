/* Cuts a row group that is too large to send to a worker into smaller ones, by reading and writing it. */
#pragma once

#include "format/parquet/read/slice_reader.h"

/* Takes the reader's next rows, to about `size` bytes of values, and gives them as a section's text and
 * layout. *rows is 0 at the end of the reader's section, which must be one slice. */
bool recut_next(slice_reader *reader, size_t size, buffer **text, bytes *layout, uint64_t *rows);
