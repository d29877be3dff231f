/* Undoes snappy and LZ4 into the scratch file. Their libraries need the whole of a block in memory. */
#pragma once

#include "format/parquet/read/source.h"
#include "storage/byte_stream.h"

/* Each takes a block of `packed` bytes, and appends what it holds, which may be up to `most` bytes. They
 * leave `why` alone if the block is at fault. */
bool lz_stream_snappy(page_source *source, byte_stream *input, uint64_t packed, uint64_t most);
bool lz_stream_lz4(page_source *source, byte_stream *input, uint64_t packed, uint64_t most);
