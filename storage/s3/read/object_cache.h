/* The stretches of objects that were fetched ahead of their readers, within a limit. Threads share it. */
#pragma once

#include "storage/s3/http.h"
#include "storage/storage.h"

/* All is borrowed. */
typedef struct {
    size_t memory_bytes;
    size_t least_bytes;   /* with less memory than this, it holds this much of its longer requests on disk */
    unsigned readers;     /* that may be at work at once */
    const char *temp_dir; /* for what does not fit, and for an object whose server ignores ranges */
    const data_urls *allowed; /* NULL in the master, which alone signs for an s3:// path */
} object_cache_settings;

typedef struct object_cache object_cache;

/* It costs nothing until it is used. */
object_cache *object_cache_new(object_cache_settings settings);
void object_cache_free(object_cache *cache); /* takes NULL */
/* How much it may hold, in all and for one reader. */
size_t object_cache_room(const object_cache *cache);
size_t object_cache_share(const object_cache *cache);
/* The length of a request that keeps several in flight within `ahead_bytes`. */
size_t object_request_bytes(size_t ahead_bytes);

/* Servers keep an object in the parts that it was uploaded in, and a request that spans two costs more. */
static inline uint64_t object_request_end(uint64_t offset, size_t request_bytes)
{
    return (offset / request_bytes + 1) * request_bytes;
}

/* Starts to fetch what it lacks of a range, as far as it has room, and returns how far that is. It never
 * waits, and a failure is left for the reader to meet. */
uint64_t object_cache_fetch(object_cache *cache, const stored_file *file, uint64_t offset, uint64_t end,
                            size_t request_bytes);
/* The range lies within the object. What was not fetched ahead goes straight to `to`. */
bool object_cache_read(object_cache *cache, const stored_file *file, uint64_t offset, size_t size,
                       uint8_t *to, patience limit, failure *why);
/* Says that a range has been read for the last time. */
void object_cache_pass(object_cache *cache, const stored_file *file, uint64_t offset, uint64_t end);

/* Fetches the start of the object at `file->path`, and fills in its size, version and fingerprint. */
bool object_cache_look_up(object_cache *cache, stored_file *file, bool *is_missing, failure *why);
uint64_t object_fingerprint(const char *path, span version);

/* Enough for most tables' headers, and little enough to ask of each of many objects. */
#define OBJECT_HEAD_BYTES (64 * KIB)
