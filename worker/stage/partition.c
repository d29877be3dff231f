#include "worker/stage/partition.h"

#define USUAL_WINDOW_BYTES (128 * KIB)

bool pile_fits(const lane *self, pile stored)
{
    /* No split can shorten one long record, and the grant has other room for that. */
    return grant_cost(pile_size(stored)) - store_longest_slice(stored.records, stored.part) <=
           self->run->limits.table_bytes;
}

bool pile_load(lane *self, pile stored, size_t extra_bytes, span *records, void **extra)
{
    size_t size = pile_size(stored).bytes, extra_at = hash_table_buckets_offset(size);
    buffer *table = lane_table(self, extra_at + extra_bytes);
    store_reader reader = store_open(stored.records, stored.part);
    bool ok = store_read(&reader, table, size, &self->why);
    *records = buffer_span(table);
    *extra = table->data + extra_at;
    return ok;
}

pile_reader pile_open(const lane *self, store_reader reader, size_t window_bytes)
{
    size_t usual = size_min(USUAL_WINDOW_BYTES, self->run->limits.batch_bytes);
    return (pile_reader){reader, .window_bytes = buffer_fit(window_bytes ? window_bytes : usual)};
}

void pile_close(pile_reader *reader)
{
    buffer_release(reader->window);
}

/* Moves what is unread to the front, and reads on. The window grows if one record is longer than it. */
static bool refill(lane *self, pile_reader *reader)
{
    size_t kept = reader->unread.size, wanted = reader->window_bytes;
    if (kept >= wanted) {
        wanted = kept + kept / 2;
        if (kept > LINK_MAX_FRAME_BYTES)
            return fail_damaged(&self->why);
        lane_will_hold(self, wanted);
    }
    if (reader->window) {
        memmove(reader->window->data, reader->unread.data, kept);
        reader->window->size = kept;
    }
    buffer_grow(&reader->window, wanted);
    bool ok = store_read(&reader->reader, reader->window, wanted, &self->why);
    reader->unread = buffer_span(reader->window);
    return ok && (!kept || reader->unread.size > kept || fail_damaged(&self->why));
}

bool pile_next(lane *self, pile_reader *reader, group *records)
{
    records->count = 0;
    for (bool refilled = false; !run_is_cancelled(self->run); refilled = true) {
        reader->group_start = reader->unread.data;
        if (reader->unread.size)
            records_read(&reader->unread, records);
        if (records->count || (refilled && !reader->unread.size))
            return true;
        if (!refill(self, reader))
            break;
    }
    return false;
}

bool pile_next_block(lane *self, pile_reader *reader, group *scratch, uint64_t max_records, span *block,
                     uint64_t *count)
{
    if (!pile_next(self, reader, scratch))
        return false;
    for (*count = scratch->count; scratch->count && *count < max_records; *count += scratch->count)
        records_read(&reader->unread, scratch);
    *block = (span){reader->group_start, (size_t)(reader->unread.data - reader->group_start)};
    return true;
}

/* Only whole batches are read where they lie. A partition's short slices would each stall the cursor, which
 * takes twice as long as copying them together first. */
static bool visit_whole_batches(lane *self, store_reader *reader, pile_visitor *visit, void *context)
{
    for (span batch = {0};
         store_parts(reader->records) == 1 && (batch.size || store_borrow(reader, &batch));) {
        records_read(&batch, &self->source);
        if (!self->source.count)
            return fail_damaged(&self->why);
        if (run_is_cancelled(self->run) || !visit(self, &self->source, context))
            return false;
    }
    return true;
}

bool pile_visit(lane *self, store_reader reader, size_t width, pile_visitor *visit, void *context)
{
    group_prepare(&self->source, width);
    bool ok = visit_whole_batches(self, &reader, visit, context);
    pile_reader rest = pile_open(self, reader, 0);
    while (ok && (ok = pile_next(self, &rest, &self->source)) && self->source.count)
        ok = visit(self, &self->source, context);
    pile_close(&rest);
    return ok;
}

store *pile_begin_split(lane *self, router *out, size_t parts, side which,
                        atomic_uint_least64_t *spilled_bytes)
{
    store *split = store_new(self->run->stores, parts, spilled_bytes);
    router_open(self, out, (route){.own = split, .partitions = parts, .is_local = true, .which = which});
    return split;
}

bool pile_end_split(lane *self, router *out, bool ok)
{
    store *split = out->to.own;
    /* A sealed store cannot spill, and this one would take the room that the next stage's need. */
    ok = ok && router_close(self, out) && store_spill_all(split, &self->why);
    router_free(out);
    store_seal(split);
    return ok;
}

size_t pile_split_parts(const lane *self, pile stored)
{
    return size_clamp(3 * grant_cost(pile_size(stored)) / self->run->limits.table_bytes, 4, 128);
}
