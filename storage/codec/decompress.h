/* What the streams that undo compression share. */
#pragma once

#include "storage/byte_stream.h"
#include "storage/codec/compress.h"

#include <pthread.h>

enum { COMPRESSION_MAGIC_BYTES = 4 };

uint32_t magic_number_of(span first_bytes); /* little-endian */
compression compression_of(span first_bytes);

/* The memory that decompressors may ask for. */
typedef struct {
    size_t most_bytes;
    size_t share_bytes;          /* a larger window is had by one reader at a time, */
    pthread_mutex_t *large_lock; /* who holds this; NULL for a lone reader */
    size_t *largest_bytes;       /* or NULL: raised to each size that is asked for */
} window_budget;

/* One reader's part of that. Zeroed but for `budget`, it has none. */
typedef struct {
    window_budget budget;
    bool holds_lock;
} window_claim;

/* Makes sure that the reader may hold `size` bytes. It may wait for another reader to end. */
bool window_claim_grow(window_claim *claim, const byte_stream *input, const char *kind, size_t size,
                       failure *why);
void window_claim_end(window_claim *claim);

bool decompress_fail_damaged(const byte_stream *input, const char *kind, const char *cause, failure *why);
/* These fail if the stream below `input` ends first. They make its look-ahead hold `size` bytes, make it
 * longer, and move bytes out of it. */
bool decompress_need(byte_stream *input, const char *kind, size_t size, failure *why);
bool decompress_need_more(byte_stream *input, const char *kind, failure *why);
bool decompress_take(byte_stream *input, const char *kind, void *to, size_t size, failure *why);
