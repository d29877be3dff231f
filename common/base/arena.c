#include "common/base/arena.h"

#include <stdlib.h>

#define ARENA_BLOCK_BYTES (128 * KIB)

void long_row_permit_take(long_row_permit *permit, size_t size)
{
    if (!permit->turn || permit->is_held || size <= permit->free_bytes)
        return;
    pthread_mutex_lock(permit->turn);
    permit->is_held = true;
}

void long_row_permit_return(long_row_permit *permit)
{
    if (permit->is_held)
        pthread_mutex_unlock(permit->turn);
    permit->is_held = false;
}

void arena_free(arena *made)
{
    while (made->block_count)
        buffer_release(made->blocks[--made->block_count]);
    free((void *)made->blocks);
    *made = (arena){.permit = made->permit};
}

void arena_grow(arena *made, size_t size)
{
    long_row_permit_take(made->permit, size);
    buffer *block = buffer_new(size_max(size, buffer_fit(ARENA_BLOCK_BYTES)));
    APPEND(made->blocks, made->block_count) = block;
    made->next = block->data;
    made->end = block->data + block->capacity;
}

void arena_clear(arena *made)
{
    if (made->block_count > 1)
        arena_free(made);
    else if (made->block_count)
        made->next = made->blocks[0]->data;
}
