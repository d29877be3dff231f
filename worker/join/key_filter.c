#include "worker/join/key_filter.h"

#include "worker/store/stored_partition.h"

#include <stdlib.h>

bool key_filter_open_poll(key_filter *filter, span hashes)
{
    if (hashes.size != POLL_SLOTS * sizeof(uint64_t))
        return !hashes.size;
    filter->asked = memcpy(allocate(POLL_SLOTS, sizeof(uint64_t)), hashes.data, hashes.size);
    filter->met = allocate(POLL_SLOTS, 1);
    return true;
}

void key_filter_poll(key_filter *filter, const group *build_records)
{
    if (!atomic_load_explicit(&filter->has_polled, memory_order_relaxed))
        filter->has_polled = true;
    for (size_t i = 0; i < build_records->count; i++) {
        uint64_t hash = build_records->hash[i];
        if (UNLIKELY(filter->asked[poll_slot(hash)] == hash))
            __atomic_store_n(&filter->met[poll_slot(hash)], 1, __ATOMIC_RELAXED);
    }
}

static void free_poll(key_filter *filter)
{
    free(filter->asked);
    free(filter->met);
    filter->asked = NULL;
    filter->met = NULL;
}

bytes key_filter_close_poll(key_filter *filter)
{
    bytes met = filter->has_polled ? bytes_copy((span){filter->met, POLL_SLOTS}) : (bytes){0};
    free_poll(filter);
    return met;
}

bool key_filter_lay_out(key_filter *filter, size_t partitions, size_t words, uint64_t *room_bytes)
{
    if (!words)
        return true;
    uint64_t size = (uint64_t)partitions * words * sizeof(uint64_t);
    if (size > *room_bytes || !(filter->memory = buffer_try(size)))
        return false;
    memset(filter->memory->data, 0, size);
    filter->partitions = partitions;
    filter->words = words;
    *room_bytes -= size;
    return true;
}

static inline uint64_t *words_of(const key_filter *filter, size_t partition)
{
    return (uint64_t *)filter->memory->data + partition * filter->words;
}

/* All of a key's bits are in one word, so that it costs one cache miss. */
static inline size_t word_of(const key_filter *filter, uint64_t hash)
{
    return (hash & UINT32_MAX) * filter->words >> 32;
}

static inline uint64_t bits_of(uint64_t hash)
{
    uint64_t mixed = hash * HASH_MIXER, one = 1;
    return one << (mixed >> 58) | one << (mixed >> 52 & 63) | one << (mixed >> 46 & 63) |
           one << (mixed >> 40 & 63);
}

typedef struct {
    const key_filter *filter;
    uint64_t *words;
} filling;

static bool add_keys(stage_context *context, group *records, void *visitor)
{
    const filling *into = visitor;
    group_hash(records, context->plan->seed);
    for (size_t i = 0; i < records->count; i++)
        into->words[word_of(into->filter, records->hash[i])] |= bits_of(records->hash[i]);
    return true;
}

bool key_filter_share(const key_filter *filter, stage_context *context, size_t partition, store *loaded,
                      size_t width, replica_holders all)
{
    filling into = {filter, words_of(filter, partition)};
    return partition_visit(context, store_open(loaded, all.owners->homes[partition].place), width, add_keys,
                           &into) &&
           replica_send_to_all(all, partition,
                               (span){(const uint8_t *)into.words, filter->words * sizeof(uint64_t)});
}

bool key_filter_put(const key_filter *filter, uint64_t partition, uint64_t start, span piece)
{
    size_t size = filter->words * sizeof(uint64_t);
    if (partition >= filter->partitions || start > size || piece.size > size - start)
        return false;
    memcpy((uint8_t *)words_of(filter, partition) + start, piece.data, piece.size);
    return true;
}

void key_filter_split(const key_filter *filter, selection records, uint16_t picks[2 * GROUP_ROWS],
                      selection *passed, selection *failed)
{
    const uint64_t *hashes = records.records->hash, *words[GROUP_ROWS];
    for (size_t i = 0; i < records.count; i++) {
        uint64_t hash = hashes[records.picks[i]];
        words[i] = words_of(filter, hash_partition(hash, filter->partitions)) + word_of(filter, hash);
        __builtin_prefetch(words[i]);
    }
    size_t passing = 0, failing = 0;
    for (size_t i = 0; i < records.count; i++) {
        uint16_t row = picks[passing] = picks[GROUP_ROWS + failing] = records.picks[i];
        uint64_t bits = bits_of(hashes[row]);
        bool passes = (*words[i] & bits) == bits;
        passing += passes;
        failing += !passes;
    }
    *passed = (selection){records.records, picks, passing};
    *failed = (selection){records.records, picks + GROUP_ROWS, failing};
}

void key_filter_free(key_filter *filter)
{
    free_poll(filter);
    buffer_release(filter->memory);
    filter->memory = NULL;
    filter->partitions = filter->words = 0;
}
