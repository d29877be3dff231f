/* Streams that undo gzip and zstd. */
#pragma once

#include "storage/byte_stream.h"
#include "storage/codec/compress.h"

#include <pthread.h>

enum { COMPRESSION_MAGIC_BYTES = 4 };

compression compression_of(span first_bytes);

/* The memory that zstd frames may ask for. */
typedef struct {
    size_t most_bytes;
    size_t share_bytes;          /* a larger window is had by one reader at a time, */
    pthread_mutex_t *large_lock; /* who holds this; NULL for a lone reader */
} window_budget;

/* Both take over `below`. */
byte_stream *decompress_gzip(byte_stream *below);
byte_stream *decompress_zstd(byte_stream *below, const window_budget *budget);
