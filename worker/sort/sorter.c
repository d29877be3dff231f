#include "worker/sort/sorter.h"

#include "worker/join/key_stats.h"
#include "worker/sort/key_sort.h"
#include "worker/stage/partition.h"

#include <stdlib.h>

enum { SORT_FIELDS = 2, KEYS_FOR_EACH_RANGE = 16 };

static router *output_router(lane *self)
{
    return &self->stages[self->run->plan->join_count].route;
}

bool sorter_keep(lane *self, const group *rows)
{
    static const uint16_t one_partition[GROUP_ROWS];
    job_run *run = self->run;
    for (size_t i = 0; sample_is_due(&self->sort_gap, &i, rows->count); i++) {
        pthread_mutex_lock(&run->tally_lock);
        self->sort_gap = sample_add(&run->sort_keys, group_field(rows, 0)[i]);
        pthread_mutex_unlock(&run->tally_lock);
    }
    router *out = output_router(self);
    if (!out->to.own)
        router_open(self, out, (route){.own = run->unsorted, .partitions = 1, .is_local = true});
    return router_add(self, out, group_all(rows), one_partition);
}

typedef struct {
    const splitters *bounds;
    router *out;
    uint64_t *row_bytes; /* or NULL: by range, added to */
} ranging;

static bool route_by_range(lane *self, group *rows, void *context)
{
    const ranging *by = context;
    uint16_t ranges[GROUP_ROWS];
    splitters_find(by->bounds, group_field(rows, 0), rows->count, ranges);
    for (size_t i = 0; by->row_bytes && i < rows->count; i++)
        by->row_bytes[ranges[i]] += group_field(rows, 1)[i].size;
    return router_add(self, by->out, group_all(rows), ranges);
}

bool sorter_spread(lane *self)
{
    job_run *run = self->run;
    ranging by = {run->bounds, output_router(self), allocate(run->range_count, sizeof(uint64_t))};
    router_open(self, by.out,
                (route){run->ranges, run->range_count, .join = (uint32_t)run->plan->join_count});
    bool ok = true;
    for (store_reader claimed; ok && store_claim(run->unsorted, &claimed); lane_rest(self)) {
        ok = pile_visit(self, claimed, SORT_FIELDS, route_by_range, &by);
        store_release(&claimed);
    }
    pthread_mutex_lock(&run->tally_lock);
    for (size_t range = 0; range < run->range_count; range++)
        run->range_places[range] += by.row_bytes[range];
    pthread_mutex_unlock(&run->tally_lock);
    free(by.row_bytes);
    return ok;
}

static bool list_keys(lane *self, span records, sort_entry *entries, uint64_t count)
{
    const uint8_t *start = records.data;
    group *rows = &self->source;
    group_prepare(rows, SORT_FIELDS);
    while (records.size) {
        records_read(&records, rows);
        if (!rows->count || rows->count > count)
            return fail_damaged(&self->why);
        count -= rows->count;
        for (const span *key = group_field(rows, 0), *end = key + rows->count; key < end; key++)
            *entries++ = (sort_entry){0, (uint32_t)(key->data - start), (uint32_t)key->size};
    }
    return !count || fail_damaged(&self->why);
}

static bool sort_in_memory(lane *self, pile stored)
{
    uint64_t count = pile_size(stored).records;
    span records;
    void *room;
    if (!pile_load(self, stored, 2 * count * sizeof(sort_entry), &records, &room) ||
        !list_keys(self, records, room, count))
        return false;
    sort_entry *entries = room;
    key_sort(records.data, entries, entries + count, count);
    group *rows = &self->source;
    for (uint64_t at = 0; at < count; at += rows->count) {
        rows->count = size_min(rows->capacity, count - at);
        for (size_t i = 0; i < rows->count; i++) {
            span row = record_field(records.data + entries[at + i].key_at + entries[at + i].key_size);
            __builtin_prefetch(row.data + SLACK_BYTES);
            group_field(rows, 1)[i] = row;
        }
        if (run_is_cancelled(self->run) || !outlet_write(self, STREAM_ROWS, group_all(rows), 1, false))
            return false;
    }
    return true;
}

/* Whole keys, not a sample's cut ones, so that any two of them divide the pile. */
typedef struct {
    uint64_t gap, stride;
    size_t held_bytes;
    span *keys; /* each from bytes_copy() */
    size_t count;
} picking;

/* Keeps every second key, so that they stay spread over the pile however few there is room for. */
static void thin_out(picking *picked)
{
    size_t kept = 0;
    for (size_t i = 0; i < picked->count; i++) {
        if (i % 2 == 0) {
            picked->keys[kept++] = picked->keys[i];
            continue;
        }
        picked->held_bytes -= picked->keys[i].size;
        free((void *)picked->keys[i].data);
    }
    picked->count = kept;
    picked->stride *= 2;
}

static bool pick_keys(lane *self, group *rows, void *context)
{
    picking *picked = context;
    for (size_t i = 0; sample_is_due(&picked->gap, &i, rows->count); i++) {
        span key = group_field(rows, 0)[i];
        lane_will_hold(self, key.size);
        APPEND(picked->keys, picked->count) = (span){bytes_copy(key).data, key.size};
        picked->held_bytes += key.size;
        if (picked->count > 2 && picked->count % 2 && picked->held_bytes > self->run->limits.table_bytes / 4)
            thin_out(picked);
        picked->gap = picked->stride - 1;
    }
    return true;
}

static splitters *choose_bounds(lane *self, pile stored, size_t ranges)
{
    picking picked = {.stride = size_max(pile_size(stored).records / (ranges * KEYS_FOR_EACH_RANGE), 1)};
    bool ok = pile_visit(self, store_open(stored.records, stored.part), SORT_FIELDS, pick_keys, &picked);
    splitters *bounds = ok ? splitters_new(picked.keys, picked.count, ranges) : NULL;
    for (size_t i = 0; i < picked.count; i++)
        free((void *)picked.keys[i].data);
    free(picked.keys);
    return bounds;
}

static bool sort_pile(lane *self, pile stored)
{
    if (pile_fits(self, stored))
        return sort_in_memory(self, stored);
    size_t ranges = pile_split_parts(self, stored);
    splitters *bounds = choose_bounds(self, stored, ranges);
    if (!bounds)
        return false;
    self->counts.sort_splits++;
    ranging by = {bounds, output_router(self), NULL};
    store *split = pile_begin_split(self, by.out, ranges, SIDE_LEFT, &self->run->sort_spilled_bytes);
    bool ok = pile_end_split(
        self, by.out,
        pile_visit(self, store_open(stored.records, stored.part), SORT_FIELDS, route_by_range, &by));
    splitters_free(bounds);
    for (size_t range = 0; ok && range < ranges; range++) {
        pile part = {split, range};
        /* Sort keys are unique, so only damage can keep them all together. */
        ok = pile_size(part).records < pile_size(stored).records ? sort_pile(self, part)
                                                                 : fail_damaged(&self->why);
    }
    store_free(split);
    return ok;
}

bool sorter_sort_range(lane *self, size_t range)
{
    pile stored = {self->run->ranges, partition_place(range, self->run->members)};
    self->out.rows_out = pile_size(stored).records;
    self->out.next_offset = self->run->range_places[range];
    return self->out.muted || sort_pile(self, stored);
}
