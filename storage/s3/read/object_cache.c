#include "storage/s3/read/object_cache.h"

#include "common/base/url.h"
#include "storage/s3/request.h"

#include <pthread.h>
#include <stdlib.h>
#include <xxhash.h>

#define LONGEST_REQUEST_BYTES (8 * MIB)
enum { MOST_BLOCKS = 512, REQUESTS_AHEAD = 4 };

typedef enum { IN_MEMORY, ON_DISK, WHOLE_ON_DISK, PLACE_COUNT } block_place;

/* One request's worth of an object. */
typedef struct {
    uint64_t fingerprint, offset, end;
    http_call *call;
    block_place place;
    size_t cost_bytes;
    buffer *memory;
    temp_file file;
    uint64_t unpassed_bytes;
    uint64_t used_at; /* the cache's `flow_bytes` then */
    bool is_read_out; /* some reader has come to its end */
    unsigned holders; /* the cache, and each thread that is reading it */
} block;

struct object_cache {
    object_cache_settings settings;
    pthread_mutex_t lock;
    block *blocks[MOST_BLOCKS];
    size_t count, held_bytes[PLACE_COUNT];
    uint64_t flow_bytes; /* of all requests so far, which is the clock by which blocks age */
};

object_cache *object_cache_new(object_cache_settings settings)
{
    object_cache *cache = allocate(1, sizeof *cache);
    *cache = (object_cache){settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    return cache;
}

size_t object_cache_room(const object_cache *cache)
{
    return size_max(cache->settings.memory_bytes, cache->settings.least_bytes);
}

size_t object_cache_share(const object_cache *cache)
{
    return object_cache_room(cache) / cache->settings.readers;
}

size_t object_request_bytes(size_t ahead_bytes)
{
    size_t size = LONGEST_REQUEST_BYTES;
    while (size > OBJECT_HEAD_BYTES && size * REQUESTS_AHEAD > ahead_bytes)
        size /= 2;
    return size;
}

uint64_t object_fingerprint(const char *path, span version)
{
    return XXH3_64bits_withSeed(path, strlen(path), XXH3_64bits(version.data, version.size));
}

static void let_go(block *held)
{
    if (--held->holders)
        return;
    http_call_free(held->call);
    buffer_release(held->memory);
    temp_file_close(&held->file);
    free(held);
}

static void evict(object_cache *cache, size_t index)
{
    block *gone = cache->blocks[index];
    cache->blocks[index] = cache->blocks[--cache->count];
    cache->held_bytes[gone->place] -= gone->cost_bytes;
    let_go(gone);
}

void object_cache_free(object_cache *cache)
{
    if (!cache)
        return;
    while (cache->count)
        evict(cache, 0);
    free(cache);
}

static block_place place_for(const object_cache *cache, size_t size)
{
    bool is_short_of_memory = cache->settings.memory_bytes < cache->settings.least_bytes;
    return !size ? WHOLE_ON_DISK : is_short_of_memory && size > OBJECT_HEAD_BYTES ? ON_DISK : IN_MEMORY;
}

/* It was read out, or has waited so long that its reader must have gone elsewhere. */
static bool is_spare(const object_cache *cache, const block *each)
{
    return each->holders == 1 &&
           (each->is_read_out || cache->flow_bytes - each->used_at > 4 * object_cache_room(cache));
}

/* Evicts the oldest spare blocks. With no `size`, it only makes a place in the list, and never fails. */
static bool make_room(object_cache *cache, size_t size)
{
    block_place place = place_for(cache, size);
    size_t limit = place == IN_MEMORY ? cache->settings.memory_bytes : cache->settings.least_bytes;
    for (bool is_full;
         (is_full = cache->count == MOST_BLOCKS) || (size && cache->held_bytes[place] + size > limit);) {
        size_t oldest = SIZE_MAX;
        for (size_t i = 0; i < cache->count; i++) {
            const block *each = cache->blocks[i];
            if ((!size || (is_spare(cache, each) && (is_full || each->place == place))) &&
                (oldest == SIZE_MAX || each->used_at < cache->blocks[oldest]->used_at))
                oldest = i;
        }
        if (oldest == SIZE_MAX)
            return false;
        evict(cache, oldest);
    }
    return true;
}

/* Not yet started. A worker signs nothing, whatever keys its machine has. */
static http_call *new_get(const object_cache *cache, const stored_file *file)
{
    const char *path = (const char *)file->path.data;
    const data_urls *allowed = cache->settings.allowed;
    http_call *call = request_new("GET", allowed && url_is_s3(path) ? "" : path, NULL, NULL);
    call->allowed = allowed;
    call->version = bytes_copy(bytes_span(&file->version));
    call->total_bytes = file->size;
    return call;
}

static http_call *start_get(const object_cache *cache, const stored_file *file, uint64_t offset, size_t size,
                            uint8_t *memory, temp_file *disk)
{
    http_call *call = new_get(cache, file);
    call->memory = memory;
    call->file = memory ? NULL : disk;
    call->offset = offset;
    call->size = size;
    http_start(call);
    return call;
}

/* With no `size`, it is the whole object. */
static block *start_block(const object_cache *cache, const stored_file *file, uint64_t offset, size_t size)
{
    block *made = allocate(1, sizeof *made);
    *made = (block){file->fingerprint,
                    offset,
                    size ? offset + size : file->size,
                    .place = place_for(cache, size),
                    .file.folder = cache->settings.temp_dir,
                    .holders = 1};
    if (made->place == IN_MEMORY)
        made->memory = buffer_new(size);
    /* Each on disk takes a descriptor too. */
    made->cost_bytes = made->memory ? made->memory->capacity : size_max(size, MIB);
    made->call = start_get(cache, file, offset, size, made->memory ? made->memory->data : NULL, &made->file);
    return made;
}

static void add(object_cache *cache, block *made)
{
    made->unpassed_bytes = made->end - made->offset;
    cache->held_bytes[made->place] += made->cost_bytes;
    made->used_at = cache->flow_bytes += made->cost_bytes;
    cache->blocks[cache->count++] = made;
}

/* The block that holds `offset`. If there is none, it shortens `*end` to where the next starts. */
static block *find(const object_cache *cache, const stored_file *file, uint64_t offset, uint64_t *end)
{
    block *found = NULL;
    for (size_t i = 0; i < cache->count; i++) {
        block *each = cache->blocks[i];
        if (each->fingerprint != file->fingerprint || each->end <= offset)
            continue;
        if (each->offset > offset)
            *end = size_min(*end, each->offset);
        else if (!found || each->place == WHOLE_ON_DISK)
            found = each;
    }
    return found;
}

uint64_t object_cache_fetch(object_cache *cache, const stored_file *file, uint64_t offset, uint64_t end,
                            size_t request_bytes)
{
    if (!request_prepare((const char *)file->path.data, &(failure){0}))
        return offset;
    pthread_mutex_lock(&cache->lock);
    for (end = size_min(end, file->size); offset < end;) {
        uint64_t stop = size_min(end, object_request_end(offset, request_bytes));
        block *known = find(cache, file, offset, &stop);
        if (known) {
            known->is_read_out = false;
            known->used_at = cache->flow_bytes;
        } else if (make_room(cache, stop - offset)) {
            add(cache, start_block(cache, file, offset, stop - offset));
        } else {
            break;
        }
        offset = known ? known->end : stop;
    }
    pthread_mutex_unlock(&cache->lock);
    return offset;
}

static void fetch_whole(object_cache *cache, const stored_file *file)
{
    pthread_mutex_lock(&cache->lock);
    bool has_whole = false;
    for (size_t i = cache->count; i-- > 0;) {
        if (cache->blocks[i]->fingerprint != file->fingerprint)
            continue;
        if (cache->blocks[i]->place != WHOLE_ON_DISK)
            evict(cache, i);
        else
            has_whole = true;
    }
    if (!has_whole && make_room(cache, 0))
        add(cache, start_block(cache, file, 0, 0));
    pthread_mutex_unlock(&cache->lock);
}

static bool copy_out(const block *source, uint64_t offset, size_t size, uint8_t *to, failure *why)
{
    if (!source->memory)
        return temp_file_read(&source->file, to, size, offset - source->offset, why);
    memcpy(to, source->memory->data + (offset - source->offset), size);
    return true;
}

/* Reads from `offset` on, and shortens `*end` to how far it came. */
static bool read_some(object_cache *cache, const stored_file *file, uint64_t offset, uint64_t *end,
                      uint8_t *to, patience limit, failure *why)
{
    pthread_mutex_lock(&cache->lock);
    block *source = find(cache, file, offset, end);
    if (source) {
        source->holders++;
        source->used_at = cache->flow_bytes;
        source->is_read_out |= source->end <= *end;
        *end = size_min(*end, source->end);
    } else {
        cache->flow_bytes += *end - offset;
    }
    pthread_mutex_unlock(&cache->lock);

    http_call *call = source ? source->call : start_get(cache, file, offset, *end - offset, to, NULL);
    bool ok = http_wait(call, limit) || request_fail_cancelled(why);
    if (ok && call->outcome == HTTP_RANGE_IGNORED) {
        fetch_whole(cache, file);
        *end = offset;
    } else if (ok) {
        ok = request_check(call, TO_READ, (const char *)file->name.data, why) &&
             (!source || copy_out(source, offset, *end - offset, to, why));
    }
    if (!source) {
        http_call_free(call);
        return ok;
    }
    pthread_mutex_lock(&cache->lock);
    let_go(source);
    pthread_mutex_unlock(&cache->lock);
    return ok;
}

bool object_cache_read(object_cache *cache, const stored_file *file, uint64_t offset, size_t size,
                       uint8_t *to, patience limit, failure *why)
{
    if (!request_prepare((const char *)file->path.data, why))
        return false;
    for (uint64_t at = offset, end; at < offset + size; at = end) {
        end = offset + size;
        if (!read_some(cache, file, at, &end, to + (at - offset), limit, why))
            return false;
    }
    return true;
}

void object_cache_pass(object_cache *cache, const stored_file *file, uint64_t offset, uint64_t end)
{
    pthread_mutex_lock(&cache->lock);
    for (size_t i = cache->count; i-- > 0;) {
        block *each = cache->blocks[i];
        uint64_t from = size_max(offset, each->offset), to = size_min(end, each->end);
        if (each->fingerprint != file->fingerprint || from >= to)
            continue;
        each->unpassed_bytes -= size_min(to - from, each->unpassed_bytes);
        if (!each->unpassed_bytes)
            evict(cache, i);
    }
    pthread_mutex_unlock(&cache->lock);
}

bool object_cache_look_up(object_cache *cache, stored_file *file, bool *is_missing, failure *why)
{
    file->size = UNKNOWN_SIZE;
    block *head = start_block(cache, file, 0, OBJECT_HEAD_BYTES);
    http_wait(head->call, (patience){0});
    /* An empty object has no range to give. */
    if (head->call->outcome == HTTP_RANGE_IGNORED || head->call->status == 416) {
        let_go(head);
        head = start_block(cache, file, 0, 0);
        http_wait(head->call, (patience){0});
    }
    const http_call *call = head->call;
    *is_missing = call->status == 404 && !request_failed_with(call, "NoSuchBucket");
    bool ok = request_check(call, TO_READ, (const char *)file->name.data, why);
    if (!ok) {
        let_go(head);
        return false;
    }
    file->size = call->total_bytes;
    file->version = bytes_copy(bytes_span(&call->version));
    head->fingerprint = file->fingerprint =
        object_fingerprint((const char *)file->path.data, bytes_span(&file->version));
    head->end = size_min(head->end, file->size);
    pthread_mutex_lock(&cache->lock);
    if (make_room(cache, 0))
        add(cache, head);
    pthread_mutex_unlock(&cache->lock);
    return true;
}
