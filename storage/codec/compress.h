/* Compresses output a frame at a time. Each frame is a whole gzip member or zstd frame, so frames from any
 * threads and workers, laid end to end, are one valid file. */
#pragma once

#include "common/base/buffer.h"

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_SNAPPY /* only inside Parquet */
} compression;

typedef struct compressor compressor;

compressor *compressor_new(compression kind); /* for one thread; holds under 1 MiB */
void compressor_free(compressor *state);      /* takes NULL */
/* Trades some speed, and a MiB more, for shorter frames. */
void compressor_be_thorough(compressor *state);
/* Takes over `plain` and returns its compressed form, which for COMPRESSION_NONE is `plain` itself. It may
 * be mostly empty: see buffer_tighten(). */
buffer *compressor_run(compressor *state, buffer *plain);
/* One text as a frame of its own. */
buffer *compress_text(compression kind, span text);
