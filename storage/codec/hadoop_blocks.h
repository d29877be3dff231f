/* A stream that undoes Hadoop's .snappy and .lz4. Each block is its plain size, then pieces that are each a
 * size and that many compressed bytes. Sizes are four bytes, big-endian. There is no checksum or end mark. */
#pragma once

#include "storage/codec/decompress.h"

/* The format has no magic number, but snappy repeats the size. */
bool hadoop_blocks_are_snappy(span first_bytes);
/* Takes over `below`. */
byte_stream *hadoop_blocks_open(byte_stream *below, bool is_lz4, const window_budget *windows);
