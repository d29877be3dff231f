/* What a file's footer will say of the row groups that were written to it. */
#pragma once

#include "format/parquet/write/row_group.h"

/* Zeroed but for its first two members, it is that of a file with only its first mark. */
typedef struct {
    const output_format *output;
    parquet_codec codec;
    uint64_t page_bytes, rows;
    size_t group_count;
    bytes groups; /* as the footer has them; its owner may move their start elsewhere */
    uint64_t group_bytes;
} file_index;

/* Notes a row group whose pages come next in the file. False if the frame is damaged. */
bool file_index_add(file_index *self, frame_parts frame);
/* The file ends with `before`, all that `groups` ever had, and `after`. Call file_index_clear() then. */
void file_index_end(const file_index *self, bytes *before, bytes *after);
void file_index_clear(file_index *self);
