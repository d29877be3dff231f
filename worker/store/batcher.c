#include "worker/store/batcher.h"

#include <assert.h>
#include <stdlib.h>

enum { USUAL_RECORD_BYTES = 32, ROW_LIMITS_IN_A_RECORD = 4, PREFETCH_RECORDS = 16 };

static size_t usual_capacity(const stage_context *context, size_t members)
{
    /* Each message costs several wake-ups, so batches must not shrink as owners are added. */
    size_t gathered = size_clamp(members * context->limits->batch_bytes / 2, context->limits->batch_bytes,
                                 context->limits->shuffle_bytes);
    /* A chain can have a batcher open for each of its joins. */
    return buffer_fit(size_max(gathered / ((context->plan->join_count + 1) / 2), 32 * KIB));
}

void batcher_open(batcher *out, stage_context *context, batch_route to)
{
    size_t members = to.owners ? to.owners->members : 1;
    size_t max_count = usual_capacity(context, members) / USUAL_RECORD_BYTES;
    *out = (batcher){.context = context,
                     .to = to,
                     .members = members,
                     .first_bins = allocate(members + 1, sizeof(uint32_t)),
                     .max_count = max_count,
                     .starts = reallocate(NULL, max_count + 1, sizeof(uint32_t)),
                     .bins = reallocate(NULL, max_count, sizeof(uint16_t)),
                     .order = reallocate(NULL, max_count, sizeof(uint32_t)),
                     .bin_of = allocate(to.partitions, sizeof(uint16_t)),
                     .sums = allocate(to.partitions, sizeof(batch_entry)),
                     .passed = allocate(to.partitions, sizeof(part_count))};
    out->starts[0] = 0;
    for (size_t i = 0; i < members; i++)
        out->first_bins[i + 1] =
            out->first_bins[i] + (to.owners ? to.owners->places[i] : (uint32_t)to.partitions);
    for (size_t i = 0; i < to.partitions; i++)
        out->bin_of[i] =
            (uint16_t)(to.owners ? out->first_bins[to.owners->homes[i].owner] + to.owners->homes[i].place
                                 : i);
}

static size_t places_of(const batcher *out, size_t owner)
{
    return out->first_bins[owner + 1] - out->first_bins[owner];
}

void batcher_free(batcher *out)
{
    buffer_release(out->records);
    free(out->first_bins);
    free(out->starts);
    free(out->bins);
    free(out->order);
    free(out->bin_of);
    free(out->sums);
    free(out->passed);
    *out = (batcher){0};
}

/* A counting sort. Afterwards each bin's `end` is its size in bytes. */
static void sort_by_bin(batcher *out)
{
    size_t bins = out->to.partitions;
    uint32_t next[MAX_PARTITIONS];
    memset(out->sums, 0, bins * sizeof *out->sums);
    if (bins == 1) {
        out->sums[0] = (batch_entry){out->starts[out->count], (uint32_t)out->count};
        return;
    }
    for (size_t i = 0, count = out->count; i < count; i++) {
        out->sums[out->bins[i]].end += out->starts[i + 1] - out->starts[i];
        out->sums[out->bins[i]].records++;
    }
    for (uint32_t bin = 0, at = 0; bin < bins; at += out->sums[bin++].records)
        next[bin] = at;
    for (uint32_t i = 0; i < out->count; i++)
        out->order[next[out->bins[i]]++] = i;
}

ROW_LOOP static void write_batch(const batcher *out, size_t owner, const uint32_t *order, uint8_t *batch)
{
    const batch_entry *sums = out->sums + out->first_bins[owner];
    size_t places = places_of(out, owner);
    batch_entry *index = batch_start(batch, places);
    uint32_t end = 0, count = 0;
    for (size_t place = 0; place < places; count += sums[place++].records)
        index[place] = (batch_entry){end += sums[place].end, sums[place].records};
    uint8_t *to = batch + batch_index_bytes(places);
    const uint8_t *records = out->records->data;
    const uint32_t *starts = out->starts;
    if (out->to.partitions == 1) {
        memcpy(to, records, end);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(records + starts[order[size_min(i + PREFETCH_RECORDS, count - 1)]] +
                           USUAL_RECORD_BYTES / 2);
        to = copy_with_slack(to, (span){records + starts[order[i]], starts[order[i] + 1] - starts[order[i]]});
    }
}

static bool pass_on(batcher *out, size_t owner, const uint32_t *order, size_t record_bytes)
{
    size_t size = batch_index_bytes(places_of(out, owner)) + record_bytes;
    if (owner == out->to.member) {
        stored_batch batch = store_reserve(out->to.own, size);
        write_batch(out, owner, order, batch.data);
        assert(batch_is_sound((span){batch.data, size}, store_parts(out->to.own)));
        return store_add(out->to.own, batch, &out->context->why);
    }
    buffer *batch = buffer_new(size);
    write_batch(out, owner, order, batch->data);
    batch->size = size;
    return out->to.send(out->to.context, owner, batch);
}

static bool flush(batcher *out)
{
    if (!out->records || !out->count)
        return true;
    sort_by_bin(out);

    const uint32_t *order = out->order;
    bool ok = true;
    for (size_t owner = 0; ok && owner < out->members; owner++) {
        size_t size = 0, count = 0;
        for (size_t bin = out->first_bins[owner]; bin < out->first_bins[owner + 1]; bin++) {
            size += out->sums[bin].end;
            count += out->sums[bin].records;
            part_count_add(&out->passed[bin], out->sums[bin].end, out->sums[bin].records);
        }
        ok = !count || pass_on(out, owner, order, size);
        order += count;
    }
    out->count = 0;
    return ok;
}

/* Returns how many of the records there was room for. */
ALWAYS_INLINE size_t put_records(batcher *out, selection records, const uint16_t *partitions, size_t width)
{
    const group *from = records.records;
    const span *fields = from->fields;
    size_t stride = from->capacity, wanted = size_min(records.count, out->max_count - out->count), i = 0;
    uint32_t *ends = out->starts + out->count + 1;
    uint16_t *bins = out->bins + out->count;
    const uint16_t *bin_of = out->bin_of;
    uint8_t *start = out->records->data, *to = start + ends[-1], which = (uint8_t)out->to.which;
    const uint8_t *end = start + out->records->size;
    for (; i < wanted; i++) {
        size_t row = records.picks[i];
        if (UNLIKELY(record_bound(fields + row, stride, width) > (size_t)(end - to)))
            break;
        to =
            record_put(to, (uint8_t)(which | from->null[row] * RECORD_TAG_NULL), fields + row, stride, width);
        ends[i] = (uint32_t)(to - start);
        bins[i] = bin_of[partitions[row]];
    }
    out->count += i;
    return i;
}

ROW_LOOP static size_t put_some(batcher *out, selection records, const uint16_t *partitions)
{
    return WITH_CONSTANT(records.records->width, put_records, out, records, partitions);
}

/* `size` of the records' buffer is how much of it may be filled. */
static void set_room(batcher *out, size_t room_bytes)
{
    buffer_release(out->records);
    out->records = buffer_new(room_bytes);
    out->records->size = room_bytes;
}

static bool add_long_record(batcher *out, selection record, const uint16_t *partitions)
{
    const group *from = record.records;
    size_t size = record_bound(from->fields + record.picks[0], from->capacity, from->width);
    if (size > (size_t)out->context->plan->row_limit_bytes * ROW_LIMITS_IN_A_RECORD + 2 * MIB)
        return stage_fail_long_row(out->context, "a joined row");
    long_row_permit_take(&out->context->permit, size);
    set_room(out, size);
    put_some(out, record, partitions);
    bool ok = flush(out);
    buffer_release(out->records);
    out->records = NULL;
    return ok;
}

bool batcher_add(batcher *out, selection records, const uint16_t *partitions)
{
    for (size_t i = 0; i < records.count; i++)
        assert(partitions[records.picks[i]] < out->to.partitions);
    while (records.count) {
        if (!out->records) {
            /* A batch's index comes out of the same room, so that whole batches fill a store's blocks. */
            size_t usual = usual_capacity(out->context, out->members);
            set_room(out, usual - size_min(batch_index_bytes(places_of(out, out->to.member)) + SLACK_BYTES,
                                           usual / 2));
        }
        size_t taken = put_some(out, records, partitions);
        if (!out->count) {
            if (!add_long_record(out, selection_part(records, 0, taken = 1), partitions))
                return false;
        } else if (taken < records.count && !flush(out)) {
            return false;
        }
        records = selection_part(records, taken, records.count - taken);
    }
    return true;
}

bool batcher_finish(batcher *out)
{
    bool ok = flush(out);
    if (out->to.own)
        store_count(out->to.own, out->passed + out->first_bins[out->to.member]);
    return ok;
}

part_size batcher_total(const batcher *out, size_t partition)
{
    return out->passed[out->bin_of[partition]].size;
}
