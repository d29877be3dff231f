#include "worker/shuffle/router.h"

#include "worker/run/lane.h"

#include <stdlib.h>

enum { USUAL_RECORD_BYTES = 32, ROW_LIMITS_IN_A_RECORD = 4, PREFETCH_RECORDS = 16 };

static size_t usual_capacity(const job_run *run, size_t members)
{
    /* Each message costs several wake-ups, so batches must not shrink as owners are added. */
    size_t gathered =
        size_clamp(members * run->limits.batch_bytes / 2, run->limits.batch_bytes, run->limits.shuffle_bytes);
    /* A chain can have a router open for each of its joins. */
    return buffer_fit(size_max(gathered / ((run->plan->join_count + 1) / 2), 32 * KIB));
}

void router_open(lane *self, router *out, route to)
{
    size_t members = to.is_local ? 1 : self->run->members, places = partition_places(to.partitions, members);
    size_t max_count = usual_capacity(self->run, members) / USUAL_RECORD_BYTES;
    *out = (router){.to = to,
                    .members = members,
                    .places = places,
                    .max_count = max_count,
                    .starts = reallocate(NULL, max_count + 1, sizeof(uint32_t)),
                    .bins = reallocate(NULL, max_count, sizeof(uint16_t)),
                    .order = reallocate(NULL, max_count, sizeof(uint32_t)),
                    .bin_of = allocate(to.partitions, sizeof(uint16_t)),
                    .sums = allocate(members * places, sizeof(batch_entry)),
                    .passed = allocate(members * places, sizeof(part_count))};
    out->starts[0] = 0;
    for (size_t i = 0; i < to.partitions; i++)
        out->bin_of[i] = (uint16_t)(partition_owner(i, members) * places + partition_place(i, members));
}

void router_free(router *out)
{
    buffer_release(out->records);
    free(out->starts);
    free(out->bins);
    free(out->order);
    free(out->bin_of);
    free(out->sums);
    free(out->passed);
    *out = (router){0};
}

/* A counting sort. Afterwards each bin's `end` is its size in bytes. */
static void sort_by_bin(router *out)
{
    size_t bins = out->members * out->places;
    uint32_t next[MAX_PARTITIONS + MAX_WORKERS];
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

ROW_LOOP static void write_batch(const router *out, const batch_entry *sums, const uint32_t *order,
                                 uint8_t *batch)
{
    batch_entry *index = batch_start(batch, out->places);
    uint32_t end = 0, count = 0;
    for (size_t place = 0; place < out->places; count += sums[place++].records)
        index[place] = (batch_entry){end += sums[place].end, sums[place].records};
    uint8_t *to = batch + batch_index_bytes(out->places);
    const uint8_t *records = out->records->data;
    const uint32_t *starts = out->starts;
    if (out->members * out->places == 1) {
        memcpy(to, records, end);
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        __builtin_prefetch(records + starts[order[size_min(i + PREFETCH_RECORDS, count - 1)]] +
                           USUAL_RECORD_BYTES / 2);
        to = copy_with_slack(to, (span){records + starts[order[i]], starts[order[i] + 1] - starts[order[i]]});
    }
}

static bool pass_on(lane *self, router *out, size_t owner, const uint32_t *order, size_t record_bytes)
{
    job_run *run = self->run;
    const batch_entry *sums = out->sums + owner * out->places;
    size_t size = batch_index_bytes(out->places) + record_bytes;
    if (out->to.is_local || owner == run->member) {
        stored_batch batch = store_reserve(out->to.own, size);
        write_batch(out, sums, order, batch.data);
        return store_add(out->to.own, batch, &self->why);
    }
    buffer *batch = buffer_new(size);
    write_batch(out, sums, order, batch->data);
    batch->size = size;
    return post_send(run->office, owner,
                     (message){.kind = MESSAGE_BATCH,
                               .phase = (uint32_t)run->phases_begun - 1,
                               .join = out->to.join,
                               .which = out->to.which,
                               .payload = batch});
}

static bool flush(lane *self, router *out)
{
    if (!out->records || !out->count)
        return true;
    sort_by_bin(out);

    const uint32_t *order = out->order;
    bool ok = true;
    for (size_t owner = 0; ok && owner < out->members; owner++) {
        size_t size = 0, count = 0;
        for (size_t bin = owner * out->places; bin < (owner + 1) * out->places; bin++) {
            size += out->sums[bin].end;
            count += out->sums[bin].records;
            part_count_add(&out->passed[bin], out->sums[bin].end, out->sums[bin].records);
        }
        ok = !count || pass_on(self, out, owner, order, size);
        order += count;
    }
    out->count = 0;
    return ok;
}

/* Returns how many of the records there was room for. */
ALWAYS_INLINE size_t put_records(router *out, selection records, const uint16_t *partitions, size_t width)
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

ROW_LOOP static size_t put_some(router *out, selection records, const uint16_t *partitions)
{
    return WITH_CONSTANT(records.records->width, put_records, out, records, partitions);
}

/* `size` of the records' buffer is how much of it may be filled. */
static void set_room(router *out, size_t room_bytes)
{
    buffer_release(out->records);
    out->records = buffer_new(room_bytes);
    out->records->size = room_bytes;
}

static bool add_long_record(lane *self, router *out, selection record, const uint16_t *partitions)
{
    const group *from = record.records;
    size_t size = record_bound(from->fields + record.picks[0], from->capacity, from->width);
    if (size > (size_t)self->run->plan->row_limit_bytes * ROW_LIMITS_IN_A_RECORD + 2 * MIB)
        return lane_fail_long_row(self, "a joined row");
    lane_will_hold(self, size);
    set_room(out, size);
    put_some(out, record, partitions);
    bool ok = flush(self, out);
    buffer_release(out->records);
    out->records = NULL;
    return ok;
}

bool router_add(lane *self, router *out, selection records, const uint16_t *partitions)
{
    while (records.count) {
        if (!out->records) {
            /* A batch's index comes out of the same room, so that whole batches fill a store's blocks. */
            size_t usual = usual_capacity(self->run, out->members);
            set_room(out, usual - size_min(batch_index_bytes(out->places) + SLACK_BYTES, usual / 2));
        }
        size_t taken = put_some(out, records, partitions);
        if (!out->count) {
            if (!add_long_record(self, out, selection_part(records, 0, taken = 1), partitions))
                return false;
        } else if (taken < records.count && !flush(self, out)) {
            return false;
        }
        records = selection_part(records, taken, records.count - taken);
    }
    return true;
}

static void report_counts(job_run *run, const router *out)
{
    store_count(out->to.own, out->passed + (out->to.is_local ? 0 : run->member * out->places));
    if (!out->to.totals)
        return;
    pthread_mutex_lock(&run->tally_lock);
    for (size_t i = 0; i < out->to.partitions; i++)
        part_size_add(&out->to.totals[i], out->passed[out->bin_of[i]].size);
    pthread_mutex_unlock(&run->tally_lock);
}

bool router_close(lane *self, router *out)
{
    bool ok = flush(self, out);
    if (out->to.own)
        report_counts(self->run, out);
    router_free(out);
    return ok;
}
