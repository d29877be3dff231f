/* A spilled run is many batches merged by partition: the file offset of each partition and of the run's end,
 * then the records. Its index stays on disk, so memory does not grow with the amount spilled. */
#include "worker/store/store.h"

#include "storage/local/file.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#define SPILL_BUFFER_BYTES (256 * KIB)

struct store_pool {
    pthread_mutex_t lock;
    pthread_cond_t spilled;
    size_t budget_bytes, held_bytes, spilling_bytes;
    const char *temp_dir;
    store *stores;
};

struct store {
    store_pool *pool;
    store *next;
    size_t parts;
    part_count *counts;
    bool sealed;
    unsigned spillers;

    stored_batch *batches;
    size_t batch_count, first_batch; /* earlier ones are spilled or claimed */
    size_t held_bytes, reserved_bytes;
    buffer *open_block;

    pthread_mutex_t file_lock;
    temp_file file;
    uint64_t *runs;
    size_t run_count, first_run;
    atomic_uint_least64_t *spilled_bytes;
};

store_pool *store_pool_new(size_t budget_bytes, const char *temp_dir)
{
    store_pool *pool = allocate(1, sizeof *pool);
    *pool =
        (store_pool){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, budget_bytes, .temp_dir = temp_dir};
    return pool;
}

void store_pool_free(store_pool *pool)
{
    free(pool);
}

store *store_new(store_pool *pool, size_t parts, atomic_uint_least64_t *spilled_bytes)
{
    store *records = allocate(1, sizeof *records);
    *records = (store){.pool = pool,
                       .parts = parts,
                       .counts = allocate(parts, sizeof(part_count)),
                       .file_lock = PTHREAD_MUTEX_INITIALIZER,
                       .file.folder = pool->temp_dir,
                       .spilled_bytes = spilled_bytes};
    pthread_mutex_lock(&pool->lock);
    records->next = pool->stores;
    pool->stores = records;
    pthread_mutex_unlock(&pool->lock);
    return records;
}

void store_seal(store *records)
{
    store_pool *pool = records->pool;
    pthread_mutex_lock(&pool->lock);
    records->sealed = true;
    while (records->spillers)
        pthread_cond_wait(&pool->spilled, &pool->lock);
    buffer_release(records->open_block);
    records->open_block = NULL;
    pthread_mutex_unlock(&pool->lock);
}

void store_unseal(store *records)
{
    pthread_mutex_lock(&records->pool->lock);
    records->sealed = false;
    pthread_mutex_unlock(&records->pool->lock);
}

void store_free(store *records)
{
    if (!records)
        return;
    store_seal(records);
    store_pool *pool = records->pool;
    pthread_mutex_lock(&pool->lock);
    store **link = &pool->stores;
    while (*link != records)
        link = &(*link)->next;
    *link = records->next;
    pool->held_bytes -= records->held_bytes;
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < records->batch_count; i++)
        buffer_release(records->batches[i].block);
    temp_file_close(&records->file);
    free(records->batches);
    free(records->runs);
    free(records->counts);
    free(records);
}

size_t store_parts(const store *records)
{
    return records->parts;
}

part_size store_size(const store *records, size_t part)
{
    return records->counts[part].size;
}

size_t store_longest_slice(const store *records, size_t part)
{
    return records->counts[part].longest_slice;
}

stored_batch store_reserve(store *records, size_t size)
{
    store_pool *pool = records->pool;
    size_t room = size + SLACK_BYTES, wasted = 0;
    pthread_mutex_lock(&pool->lock);
    buffer *block = records->open_block;
    if (!block || block->capacity - block->size < room) {
        wasted = block ? block->capacity - block->size : 0;
        buffer_release(block);
        /* Small jobs stay small, and large ones get huge pages. */
        size_t usual = size_min(size_min(records->reserved_bytes, pool->budget_bytes / 16), 4 * MIB);
        block = records->open_block = buffer_new(size_max(room, buffer_fit(usual)));
    }
    stored_batch batch = {buffer_hold(block), block->data + block->size, room + wasted + sizeof batch};
    block->size += room;
    records->reserved_bytes += room;
    pthread_mutex_unlock(&pool->lock);
    return batch;
}

static bool write_through(temp_file *file, buffer *pending, span more, failure *why)
{
    if (pending->size + more.size > pending->capacity) {
        if (!temp_file_append(file, buffer_span(pending), why))
            return false;
        pending->size = 0;
    }
    if (more.size > pending->capacity)
        return temp_file_append(file, more, why);
    memcpy(pending->data + pending->size, more.data, more.size);
    pending->size += more.size;
    return true;
}

static bool write_run(store *records, const stored_batch *batches, size_t count, failure *why)
{
    size_t parts = records->parts;
    uint64_t *index = allocate(parts + 1, sizeof *index);
    span index_bytes = {(const uint8_t *)index, (parts + 1) * sizeof *index};
    for (size_t i = 0; i < count; i++)
        for (size_t part = 0; part < parts; part++)
            index[part + 1] += batch_entries(batches[i].data)[part].end;
    buffer *pending = buffer_new(buffer_fit(SPILL_BUFFER_BYTES));

    pthread_mutex_lock(&records->file_lock);
    uint64_t start = records->file.size;
    for (size_t part = 0; part <= parts; part++)
        index[part] += start + index_bytes.size;
    bool ok = write_through(&records->file, pending, index_bytes, why);
    for (size_t part = 0; ok && part < parts; part++)
        for (size_t i = 0; ok && i < count; i++)
            ok = write_through(&records->file, pending, batch_part(batches[i].data, parts, part), why);
    ok = ok && temp_file_append(&records->file, buffer_span(pending), why);
    APPEND(records->runs, records->run_count) = start;
    *records->spilled_bytes += records->file.size - start;
    pthread_mutex_unlock(&records->file_lock);

    buffer_release(pending);
    free(index);
    return ok;
}

/* Writes the oldest batches out. The pool's lock is held, but not while writing. */
static bool spill(store *records, size_t wanted_bytes, failure *why)
{
    store_pool *pool = records->pool;
    size_t count = 0, charged = 0;
    while (count < records->batch_count && charged < wanted_bytes)
        charged += records->batches[count++].charged_bytes;
    stored_batch *batches =
        memcpy(allocate(count, sizeof *batches), records->batches, count * sizeof *batches);
    records->batch_count -= count;
    memmove(records->batches, records->batches + count, records->batch_count * sizeof *batches);
    records->held_bytes -= charged;
    records->spillers++;
    pool->spilling_bytes += charged;
    pthread_mutex_unlock(&pool->lock);

    bool ok = write_run(records, batches, count, why);
    for (size_t i = 0; i < count; i++)
        buffer_release(batches[i].block);
    free(batches);

    pthread_mutex_lock(&pool->lock);
    records->spillers--;
    pool->spilling_bytes -= charged;
    pool->held_bytes -= charged;
    pthread_cond_broadcast(&pool->spilled);
    return ok;
}

/* Spilling starts at two thirds of the budget, so that other threads can go on adding meanwhile. */
static bool keep_to_budget(store_pool *pool, failure *why)
{
    size_t third = pool->budget_bytes / 3;
    while (pool->held_bytes > pool->budget_bytes && pool->spilling_bytes)
        pthread_cond_wait(&pool->spilled, &pool->lock);
    if (pool->held_bytes - pool->spilling_bytes <= 2 * third)
        return true;
    store *fullest = NULL;
    for (store *records = pool->stores; records; records = records->next)
        if (!records->sealed && records->held_bytes > (fullest ? fullest->held_bytes : 0))
            fullest = records;
    /* Short runs are slow to read back, so they wait until they must go. */
    if (!fullest || (fullest->held_bytes < third / 2 && pool->held_bytes <= pool->budget_bytes))
        return true;
    return spill(fullest, third, why);
}

bool store_add(store *records, stored_batch batch, failure *why)
{
    store_pool *pool = records->pool;
    pthread_mutex_lock(&pool->lock);
    assert(!records->sealed);
    APPEND(records->batches, records->batch_count) = batch;
    records->held_bytes += batch.charged_bytes;
    pool->held_bytes += batch.charged_bytes;
    bool ok = keep_to_budget(pool, why);
    pthread_mutex_unlock(&pool->lock);
    return ok;
}

void store_count(store *records, const part_count *by_part)
{
    pthread_mutex_lock(&records->pool->lock);
    for (size_t part = 0; part < records->parts; part++) {
        part_count *count = &records->counts[part];
        part_size_add(&count->size, by_part[part].size);
        count->longest_slice = (uint32_t)size_max(count->longest_slice, by_part[part].longest_slice);
    }
    pthread_mutex_unlock(&records->pool->lock);
}

void store_count_batch(store *records, const uint8_t *batch)
{
    pthread_mutex_lock(&records->pool->lock);
    for (size_t part = 0; part < records->parts; part++)
        part_count_add(&records->counts[part], (uint32_t)batch_part(batch, records->parts, part).size,
                       batch_entries(batch)[part].records);
    pthread_mutex_unlock(&records->pool->lock);
}

bool store_spill_all(store *records, failure *why)
{
    pthread_mutex_lock(&records->pool->lock);
    bool ok = !records->batch_count || spill(records, SIZE_MAX, why);
    pthread_mutex_unlock(&records->pool->lock);
    return ok;
}

store_reader store_open(store *records, size_t part)
{
    if (!store_size(records, part).bytes)
        return (store_reader){.records = records};
    return (store_reader){records, part, .batch_end = records->batch_count, .run_end = records->run_count};
}

bool store_claim(store *records, store_reader *reader)
{
    pthread_mutex_lock(&records->pool->lock);
    *reader = (store_reader){records, .has_all_parts = true, .batch = records->first_batch,
                             .run = records->first_run};
    if (records->first_batch < records->batch_count)
        records->first_batch++;
    else if (records->first_run < records->run_count)
        records->first_run++;
    reader->batch_end = records->first_batch;
    reader->run_end = records->first_run;
    pthread_mutex_unlock(&records->pool->lock);
    return reader->batch < reader->batch_end || reader->run < reader->run_end;
}

void store_release(const store_reader *claimed)
{
    store *records = claimed->records;
    if (claimed->batch == claimed->batch_end)
        return;
    stored_batch *batch = &records->batches[claimed->batch];
    pthread_mutex_lock(&records->pool->lock);
    records->held_bytes -= batch->charged_bytes;
    records->pool->held_bytes -= batch->charged_bytes;
    pthread_mutex_unlock(&records->pool->lock);
    buffer_release(batch->block);
    batch->block = NULL;
}

/* A partition is a short slice of each batch, too short for the processor to see the pattern. */
static void prefetch_slices(const store_reader *reader)
{
    const store *records = reader->records;
    if (reader->batch + 8 >= reader->batch_end)
        return;
    __builtin_prefetch(&batch_entries(records->batches[reader->batch + 8].data)[reader->part]);
    span soon = batch_part(records->batches[reader->batch + 2].data, records->parts, reader->part);
    for (size_t at = 0; at < size_min(soon.size, 2 * KIB); at += 64)
        __builtin_prefetch(soon.data + at);
}

bool store_borrow(store_reader *reader, span *slice)
{
    if (reader->batch == reader->batch_end)
        return false;
    prefetch_slices(reader);
    const uint8_t *batch = reader->records->batches[reader->batch++].data;
    size_t parts = reader->records->parts;
    *slice = batch_part(batch, parts, reader->part);
    if (reader->has_all_parts)
        slice->size = batch_entries(batch)[parts - 1].end;
    return true;
}

static bool read_run(store_reader *reader, buffer *into, size_t size, failure *why)
{
    const store *records = reader->records;
    uint64_t *range = reader->on_disk;
    if (range[0] == range[1]) {
        uint64_t index_at = records->runs[reader->run];
        if (!temp_file_read(&records->file, range, sizeof reader->on_disk,
                            index_at + reader->part * sizeof *range, why) ||
            (reader->has_all_parts && !temp_file_read(&records->file, range + 1, sizeof *range,
                                                      index_at + records->parts * sizeof *range, why)))
            return false;
    }
    size_t taken = size_min(size - into->size, range[1] - range[0]);
    if (!temp_file_read(&records->file, into->data + into->size, taken, range[0], why))
        return false;
    into->size += taken;
    range[0] += taken;
    reader->run += range[0] == range[1];
    return true;
}

bool store_read(store_reader *reader, buffer *into, size_t size, failure *why)
{
    while (into->size < size && (reader->in_memory.size || store_borrow(reader, &reader->in_memory))) {
        size_t taken = size_min(size - into->size, reader->in_memory.size);
        memcpy(into->data + into->size, reader->in_memory.data, taken);
        into->size += taken;
        reader->in_memory = span_from(reader->in_memory, taken);
    }
    while (into->size < size && reader->run < reader->run_end)
        if (!read_run(reader, into, size, why))
            return false;
    return true;
}
