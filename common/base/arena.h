/* One thread's working memory, and its turn to hold a very long row. */
#pragma once

#include "common/base/buffer.h"

#include <pthread.h>

/* A job's memory has room for only one thread's very long rows at a time. */
typedef struct {
    pthread_mutex_t *turn; /* shared by the job's threads; NULL for a thread that is alone */
    size_t free_bytes;     /* a buffer up to this size needs no turn */
    bool is_held;
} long_row_permit;

/* Call it before a working buffer grows to `size`. It may wait for the turn, and then keeps that. */
void long_row_permit_take(long_row_permit *permit, size_t size);
void long_row_permit_return(long_row_permit *permit);

/* Room for fields that are made, not borrowed. Nothing in it moves until it is cleared. Zeroed but for
 * `permit`, it is empty. */
typedef struct {
    long_row_permit *permit;
    buffer **blocks;
    size_t block_count;
    uint8_t *next, *end;
} arena;

void arena_grow(arena *made, size_t size);
void arena_clear(arena *made);
void arena_free(arena *made); /* it can still be used */

/* Returns room, with SLACK_BYTES after it. Setting `next` keeps what was written before that. */
static inline uint8_t *arena_room(arena *made, size_t size)
{
    if (UNLIKELY(!made->next || (size_t)(made->end - made->next) < size))
        arena_grow(made, size);
    return made->next;
}

static inline span *arena_spans(arena *made, size_t count)
{
    uint8_t *room = arena_room(made, (count + 1) * sizeof(span));
    span *spans = (span *)(room + -(uintptr_t)room % sizeof(span));
    made->next = (uint8_t *)(spans + count);
    return spans;
}
