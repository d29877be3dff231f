#include "common/base/buffer.h"

#include "common/base/shortage.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2 * MIB)
#define SMALL_JOB_BYTES (4 * MIB) /* it touches little of the blocks that it takes */
/* Each of malloc()'s arenas keeps what its own threads freed, which can be several very long frames. */
#define MEMORY_FOR_AN_ARENA_BYTES (256 * MIB)
#define MOST_ARENAS 256
#ifdef __SANITIZE_ADDRESS__
#define MAPPED_FROM_BYTES SIZE_MAX /* the sanitizer guards only what malloc gives */
#else
#define MAPPED_FROM_BYTES (32 * KIB)
#endif

/* Spare blocks by the bit length of their size. */
static buffer *spares[64];
static size_t mapped_bytes, allowance_bytes;
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

static size_t footprint(const buffer *block)
{
    return block->capacity + SLACK_BYTES;
}

static unsigned bit_length(size_t value)
{
    return 64 - (unsigned)__builtin_clzll(value);
}

static size_t round_up(size_t size)
{
    if (size > HUGE_PAGE_BYTES)
        return (size + HUGE_PAGE_BYTES - 1) & ~(HUGE_PAGE_BYTES - 1);
    return (size_t)1 << bit_length(size - 1);
}

size_t buffer_fit(size_t budget_bytes)
{
    if (budget_bytes > HUGE_PAGE_BYTES)
        return (budget_bytes & ~(HUGE_PAGE_BYTES - 1)) - SLACK_BYTES;
    return ((size_t)1 << (bit_length(size_max(budget_bytes, KIB)) - 1)) - SLACK_BYTES;
}

static uint8_t *map_pages(size_t size)
{
    size_t extra = size >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    uint8_t *start = mmap(NULL, size + extra, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (!extra)
        return start;
    size_t lead = -(uintptr_t)start & (HUGE_PAGE_BYTES - 1);
    if (lead)
        munmap(start, lead);
    munmap(start + lead + size, extra - lead);
    madvise(start + lead, size, MADV_HUGEPAGE);
    return start + lead;
}

static void unmap_spares(size_t wanted_bytes, size_t from_bytes)
{
    size_t freed = 0;
    for (size_t size_class = COUNT_OF(spares); size_class-- > bit_length(from_bytes);) {
        while (spares[size_class] && freed < wanted_bytes) {
            buffer *block = spares[size_class];
            spares[size_class] = block->next_spare;
            freed += footprint(block);
            mapped_bytes -= footprint(block);
            munmap(block->data, footprint(block));
            free(block);
        }
    }
}

static void add_spare(buffer *block)
{
    buffer **list = &spares[bit_length(footprint(block))];
    pthread_mutex_lock(&spares_lock);
    block->next_spare = *list;
    *list = block;
    pthread_mutex_unlock(&spares_lock);
}

/* Returns a spare block, or else NULL and how much to map for a new one. */
static buffer *take_spare(size_t size, size_t *fresh_bytes)
{
    pthread_mutex_lock(&spares_lock);
    buffer **link = &spares[bit_length(size)];
    while (*link && footprint(*link) != size)
        link = &(*link)->next_spare;
    buffer *block = *link;
    if (block) {
        *link = block->next_spare;
    } else {
        bool is_plentiful = mapped_bytes + size + HUGE_PAGE_BYTES < allowance_bytes;
        bool shares_page = is_plentiful && mapped_bytes >= SMALL_JOB_BYTES && size >= HUGE_PAGE_BYTES / 8;
        *fresh_bytes = shares_page ? size_max(size, HUGE_PAGE_BYTES) : size;
        mapped_bytes += *fresh_bytes;
        unmap_spares(size, is_plentiful ? HUGE_PAGE_BYTES : 1);
    }
    pthread_mutex_unlock(&spares_lock);
    return block;
}

/* A huge page costs far less to touch than its small ones, so what the block leaves of one becomes spares. */
static buffer *map_blocks(size_t size, size_t fresh_bytes)
{
    uint8_t *pages = map_pages(fresh_bytes);
    if (!pages) {
        pthread_mutex_lock(&spares_lock);
        mapped_bytes -= fresh_bytes;
        pthread_mutex_unlock(&spares_lock);
        return NULL;
    }
    shortage_note_growth(fresh_bytes);
    for (size_t at = size; at < fresh_bytes; at += size)
        add_spare(buffer_wrap(pages + at, size - SLACK_BYTES, NULL, NULL));
    return buffer_wrap(pages, size - SLACK_BYTES, NULL, NULL);
}

static buffer *find_block(size_t capacity)
{
    size_t size = capacity + SLACK_BYTES;
    if (size < MAPPED_FROM_BYTES) {
        uint8_t *data = malloc(size);
        if (!data)
            return NULL;
        buffer *block = buffer_wrap(data, capacity, free, data);
        block->size = 0;
        return block;
    }
    size = round_up(size);
    size_t fresh_bytes = 0;
    buffer *block = take_spare(size, &fresh_bytes);
    if (!block && !(block = map_blocks(size, fresh_bytes)))
        return NULL;
    block->size = 0;
    atomic_store(&block->holders, 1);
    return block;
}

buffer *buffer_new(size_t capacity)
{
    buffer *block;
    for (unsigned tries = 0; !(block = find_block(capacity)); tries++)
        shortage_await(tries);
    return block;
}

buffer *buffer_try(size_t capacity)
{
    buffer *block;
    for (unsigned tries = 0; !(block = find_block(capacity)) && shortage_may_retry(tries); tries++)
        continue;
    return block;
}

buffer *buffer_copy(span text)
{
    buffer *block = buffer_new(text.size);
    if (text.size)
        memcpy(block->data, text.data, text.size);
    block->size = text.size;
    return block;
}

buffer *buffer_wrap(uint8_t *data, size_t size, void (*free_owner)(void *owner), void *owner)
{
    buffer *block = allocate(1, sizeof *block);
    block->data = data;
    block->size = block->capacity = size;
    block->free_owner = free_owner;
    block->owner = owner;
    atomic_init(&block->holders, 1);
    return block;
}

buffer *buffer_hold(buffer *block)
{
    atomic_fetch_add(&block->holders, 1);
    return block;
}

void buffer_release(buffer *block)
{
    if (!block || atomic_fetch_sub(&block->holders, 1) != 1)
        return;
    if (block->free_owner) {
        block->free_owner(block->owner);
        free(block);
    } else {
        add_spare(block);
    }
}

buffer *buffer_tighten(buffer *block)
{
    if (block->size >= block->capacity / 4)
        return block;
    buffer *copy = buffer_copy(buffer_span(block));
    buffer_release(block);
    return copy;
}

void buffer_grow(buffer **block, size_t capacity)
{
    buffer *old = *block;
    if (old && old->capacity >= capacity)
        return;
    *block = buffer_new(capacity);
    if (old) {
        memcpy((*block)->data, old->data, old->size);
        (*block)->size = old->size;
        buffer_release(old);
    }
}

uint8_t *buffer_room(buffer **block, size_t size)
{
    size_t used = buffer_span(*block).size;
    if (!*block || (*block)->capacity - used < size)
        buffer_grow(block, used + size_max(size, used / 2));
    return (*block)->data + used;
}

void buffer_allow(size_t memory_bytes)
{
    mallopt(M_ARENA_MAX, (int)size_clamp(memory_bytes / MEMORY_FOR_AN_ARENA_BYTES, 1, MOST_ARENAS));
    pthread_mutex_lock(&spares_lock);
    allowance_bytes = memory_bytes / 2;
    pthread_mutex_unlock(&spares_lock);
}

size_t buffer_spare_bytes(void)
{
    size_t total = 0;
    pthread_mutex_lock(&spares_lock);
    for (size_t size_class = 0; size_class < COUNT_OF(spares); size_class++)
        for (const buffer *block = spares[size_class]; block; block = block->next_spare)
            total += footprint(block);
    pthread_mutex_unlock(&spares_lock);
    return total;
}

void buffer_trim(void)
{
    pthread_mutex_lock(&spares_lock);
    unmap_spares(SIZE_MAX, 1);
    pthread_mutex_unlock(&spares_lock);
}
