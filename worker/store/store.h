/* Stores hold partitioned records until a later phase reads them. A job's stores share one pool, which keeps
 * them within a budget by spilling the fullest to disk. Any thread may add to a store; it is read only after
 * it is sealed. */
#pragma once

#include "common/base/buffer.h"
#include "proto/wire/record.h"

typedef struct store_pool store_pool;
typedef struct store store;

store_pool *store_pool_new(size_t budget_bytes, const char *temp_dir);
void store_pool_free(store_pool *pool); /* after its stores */

store *store_new(store_pool *pool, size_t parts, atomic_uint_least64_t *spilled_bytes);
void store_free(store *records); /* takes NULL */
size_t store_parts(const store *records);

/* A batch inside the store's memory. */
typedef struct {
    buffer *block;
    uint8_t *data;
    size_t charged_bytes;
} stored_batch;

/* Gives room for a batch, with SLACK_BYTES after it. The caller fills it, then must add it. */
stored_batch store_reserve(store *records, size_t size);
bool store_add(store *records, stored_batch batch, failure *why);

/* What some batches hold of one partition. */
typedef struct {
    part_size size;
    uint32_t longest_slice;
} part_count;

static inline void part_count_add(part_count *count, uint32_t slice_bytes, uint32_t records)
{
    count->size.bytes += slice_bytes;
    count->size.records += records;
    count->longest_slice = (uint32_t)size_max(count->longest_slice, slice_bytes);
}

/* Every batch that is added must be counted by one of these before the store is sealed. Counting each alone
 * holds a lock for too long to do on many threads. */
void store_count(store *records, const part_count *by_part);
void store_count_batch(store *records, const uint8_t *batch);

/* Stops adding and spilling. Every add must have returned. */
void store_seal(store *records);
void store_unseal(store *records); /* lets it spill again until it is next read */
bool store_spill_all(store *records, failure *why);
part_size store_size(const store *records, size_t part);
/* The most that the partition got from one batch, so no less than its longest record. */
size_t store_longest_slice(const store *records, size_t part);

/* Reads a partition as plain bytes, so a read may end inside a record. */
typedef struct {
    store *records;
    size_t part;
    bool has_all_parts;
    size_t batch, batch_end, run, run_end;
    span in_memory;
    uint64_t on_disk[2]; /* start and end */
} store_reader;

store_reader store_open(store *records, size_t part);
/* For a store that several threads drain: a reader of some records, of all parts, that no other was given.
 * False when there are none left. Read from a copy of it, then release the original to free them. */
bool store_claim(store *records, store_reader *reader);
void store_release(const store_reader *claimed);
/* The next whole records that are in memory, where they lie. False once only spilled ones are left. */
bool store_borrow(store_reader *reader, span *slice);
/* Appends to `into` until it holds `size` bytes or the partition ends. */
bool store_read(store_reader *reader, buffer *into, size_t size, failure *why);
