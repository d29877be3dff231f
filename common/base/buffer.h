/* Large, shared, reused blocks of memory. Any thread may release one.
 *
 * Touching fresh memory costs more than joining it, so released blocks are kept for the next request. A
 * request that none of them fits first returns as much to the system: past its allowance, the process never
 * holds more than the most that was in use at one time. */
#pragma once

#include "common/base/bytes.h"

#include <stdatomic.h>

typedef struct buffer {
    uint8_t *data;
    size_t size;     /* in use, as its owner says */
    size_t capacity; /* SLACK_BYTES more are addressable */
    atomic_uint holders;
    void (*free_owner)(void *owner);
    void *owner;
    struct buffer *next_spare;
} buffer;

/* Empty, with at least this capacity and undefined contents. Sizes round up to a power of two less
 * SLACK_BYTES, or to whole huge pages: buffer_fit() gives a request that wastes nothing. */
buffer *buffer_new(size_t capacity);
/* For a block that may be a good part of a job's memory. NULL if the system refused, which cancels the job.
 */
buffer *buffer_try(size_t capacity);
/* The largest capacity that takes no more than `budget_bytes`. */
size_t buffer_fit(size_t budget_bytes);
buffer *buffer_copy(span text);
/* Shares memory that `owner` holds, which must have SLACK_BYTES after `size`. */
buffer *buffer_wrap(uint8_t *data, size_t size, void (*free_owner)(void *owner), void *owner);
buffer *buffer_hold(buffer *block);
void buffer_release(buffer *block); /* takes NULL */
/* Takes over `block`, and returns it or, if it is mostly empty, a copy that is not. */
buffer *buffer_tighten(buffer *block);
/* Makes room for `capacity` bytes in all, keeping the contents. *block may be NULL and has one holder. */
void buffer_grow(buffer **block, size_t capacity);
/* The same for `size` bytes more, with some to spare. Returns where they go. */
uint8_t *buffer_room(buffer **block, size_t size);
/* Call before any thread starts. While all blocks together take under half of `memory_bytes`, small ones
 * share huge pages, and are not given up for new blocks: they are wanted again at once, and small pages are
 * the dearest to touch.
 */
void buffer_allow(size_t memory_bytes);
size_t buffer_spare_bytes(void);
/* Returns every kept block to the system. */
void buffer_trim(void);

static inline span buffer_span(const buffer *block)
{
    return block ? (span){block->data, block->size} : span_of("");
}
