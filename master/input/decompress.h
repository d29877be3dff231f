/* Sources that undo gzip and zstd. */
#pragma once

#include "common/compress.h"
#include "master/input/source.h"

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
source *decompress_gzip(source *below);
source *decompress_zstd(source *below, const window_budget *budget);
