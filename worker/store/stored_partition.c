#include "worker/store/stored_partition.h"

#define USUAL_WINDOW_BYTES (128 * KIB)

static uint64_t cost_of(stored_partition stored)
{
    return grant_cost(partition_size(stored)) + partition_size(stored).records * stored.extra_record_bytes;
}

bool partition_fits(const stage_context *context, stored_partition stored)
{
    /* No split can shorten one long record, and the grant has other room for that. */
    return cost_of(stored) - store_longest_slice(stored.records, stored.part) <= context->limits->table_bytes;
}

bool partition_load(stage_context *context, stored_partition stored, size_t extra_bytes, span *records,
                    void **extra)
{
    size_t size = partition_size(stored).bytes, extra_at = records_end_aligned(size);
    buffer *table = stage_table(context, extra_at + extra_bytes);
    if (!table)
        return false;
    store_reader reader = store_open(stored.records, stored.part);
    bool ok = store_read(&reader, table, size, &context->why);
    *records = buffer_span(table);
    *extra = table->data + extra_at;
    return ok;
}

partition_reader partition_open(const stage_context *context, store_reader reader, size_t window_bytes)
{
    size_t usual = size_min(USUAL_WINDOW_BYTES, context->limits->batch_bytes);
    return (partition_reader){reader, .window_bytes = buffer_fit(window_bytes ? window_bytes : usual)};
}

void partition_close(partition_reader *reader)
{
    buffer_release(reader->window);
}

/* Moves what is unread to the front, and reads on. The window grows if one record is longer than it. */
static bool refill(stage_context *context, partition_reader *reader)
{
    size_t kept = reader->unread.size, wanted = reader->window_bytes;
    if (kept >= wanted) {
        wanted = kept + kept / 2;
        if (kept > MAX_PAYLOAD_BYTES)
            return fail_damaged(&context->why, "a stored record is longer than any can be");
        long_row_permit_take(&context->permit, wanted);
    }
    if (reader->window) {
        memmove(reader->window->data, reader->unread.data, kept);
        reader->window->size = kept;
    }
    buffer_grow(&reader->window, wanted);
    bool ok = store_read(&reader->reader, reader->window, wanted, &context->why);
    reader->unread = buffer_span(reader->window);
    return ok && (!kept || reader->unread.size > kept ||
                  fail_damaged(&context->why, "a stored partition ends inside a record"));
}

bool partition_next(stage_context *context, partition_reader *reader, group *records)
{
    records->count = 0;
    for (bool refilled = false; !stage_is_cancelled(context); refilled = true) {
        reader->group_start = reader->unread.data;
        if (reader->unread.size)
            records_read(&reader->unread, records);
        if (records->count || (refilled && !reader->unread.size))
            return true;
        if (!refill(context, reader))
            break;
    }
    return false;
}

bool partition_next_block(stage_context *context, partition_reader *reader, group *scratch,
                          uint64_t max_records, span *block, uint64_t *count)
{
    if (!partition_next(context, reader, scratch))
        return false;
    for (*count = scratch->count; scratch->count && *count < max_records; *count += scratch->count)
        records_read(&reader->unread, scratch);
    *block = (span){reader->group_start, (size_t)(reader->unread.data - reader->group_start)};
    return true;
}

/* Only whole batches are read where they lie. A partition's short slices would each stall the cursor, which
 * takes twice as long as copying them together first. */
static bool visit_whole_batches(stage_context *context, store_reader *reader, partition_visitor *visit,
                                void *visitor)
{
    for (span batch = {0}; (reader->has_all_parts || store_parts(reader->records) == 1) &&
                           (batch.size || store_borrow(reader, &batch));) {
        records_read(&batch, &context->loaded);
        if (!context->loaded.count)
            return fail_damaged(&context->why, "a stored batch holds a malformed record");
        if (stage_is_cancelled(context) || !visit(context, &context->loaded, visitor))
            return false;
    }
    return true;
}

bool partition_visit(stage_context *context, store_reader reader, size_t width, partition_visitor *visit,
                     void *visitor)
{
    group_prepare(&context->loaded, width);
    bool ok = visit_whole_batches(context, &reader, visit, visitor);
    partition_reader rest = partition_open(context, reader, 0);
    while (ok && (ok = partition_next(context, &rest, &context->loaded)) && context->loaded.count)
        ok = visit(context, &context->loaded, visitor);
    partition_close(&rest);
    return ok;
}

store *partition_begin_split(stage_context *context, batcher *out, size_t parts, side which, store_pool *pool,
                             atomic_uint_least64_t *spilled_bytes)
{
    store *split = store_new(pool, parts, spilled_bytes);
    batcher_open(out, context, (batch_route){.own = split, .partitions = parts, .which = which});
    return split;
}

bool partition_end_split(batcher *out, bool ok)
{
    store *split = out->to.own;
    /* A sealed store cannot spill, and this one would take the room that the next stage's need. */
    ok = ok && batcher_finish(out) && store_spill_all(split, &out->context->why);
    batcher_free(out);
    store_seal(split);
    return ok;
}

size_t partition_split_parts(const stage_context *context, stored_partition stored)
{
    return size_clamp(3 * cost_of(stored) / context->limits->table_bytes, 4, 128);
}
