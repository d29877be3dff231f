/* Reads one partition of a sealed store back as records. */
#pragma once

#include "worker/store/batcher.h"

typedef struct {
    store *records;
    size_t part;
    size_t extra_record_bytes; /* that its index takes, beyond the usual */
} stored_partition;

static inline part_size partition_size(stored_partition stored)
{
    return store_size(stored.records, stored.part);
}

/* Whether a lane can index all of it at once. */
bool partition_fits(const stage_context *context, stored_partition stored);
/* Reads all of it into the context's table, with `extra_bytes` of aligned room at `*extra`. */
bool partition_load(stage_context *context, stored_partition stored, size_t extra_bytes, span *records,
                    void **extra);

typedef struct {
    store_reader reader;
    buffer *window;
    size_t window_bytes;
    span unread;
    const uint8_t *group_start;
} partition_reader;

/* `window_bytes` is how much to read at a time; 0 for the usual. */
partition_reader partition_open(const stage_context *context, store_reader reader, size_t window_bytes);
void partition_close(partition_reader *reader);
/* Fills a prepared group, which stays valid until the next call. It is empty at the end. */
bool partition_next(stage_context *context, partition_reader *reader, group *records);
/* As many whole records as one window holds, stopping soon after `max_records`; none at the end. */
bool partition_next_block(stage_context *context, partition_reader *reader, group *scratch,
                          uint64_t max_records, span *block, uint64_t *count);

/* Calls `visit` on each group of records of `width` fields, which is the context's `loaded`. */
typedef bool partition_visitor(stage_context *context, group *records, void *visitor);
bool partition_visit(stage_context *context, store_reader reader, size_t width, partition_visitor *visit,
                     void *visitor);

/* A store of this thread's own on disk, and the batcher that fills it, for a partition that does not fit. */
store *partition_begin_split(stage_context *context, batcher *out, size_t parts, side which, store_pool *pool,
                             atomic_uint_least64_t *spilled_bytes);
/* `ok` is how the filling went. Closes the batcher either way. */
bool partition_end_split(batcher *out, bool ok);
/* Into how many parts to split a partition for each to fit. */
size_t partition_split_parts(const stage_context *context, stored_partition stored);
