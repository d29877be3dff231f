#include "worker/sort/sorter.h"

#include "worker/sort/key_sort.h"
#include "worker/stage/ranking.h"
#include "worker/store/stored_partition.h"

#include <assert.h>
#include <stdlib.h>

enum { KEYS_FOR_EACH_RANGE = 16, MOST_SHARES_IN_A_BIN = 4 };
#define TRIFLING_BIN_BYTES (64 * KIB)
enum { FIRST_HALVINGS = 5 }; /* so that a small job does not sort its keys twice */

void sort_state_init(sort_state *state, store_pool *pool, size_t max_keys, size_t max_key_bytes)
{
    *state =
        (sort_state){pool, .lock = PTHREAD_MUTEX_INITIALIZER,
                     .keys = {.max_count = max_keys, .max_bytes = max_key_bytes, .halvings = FIRST_HALVINGS}};
    state->unsorted = store_new(pool, 1, &state->spilled_bytes);
}

void sort_state_keep_by_rank(sort_state *state, uint64_t ranks, size_t bins)
{
    store_free(state->unsorted);
    state->unsorted = store_new(state->pool, bins, &state->spilled_bytes);
    state->rank_scale = ((uint64_t)bins << 32) / ranks;
    state->bin_bytes = allocate(bins, sizeof *state->bin_bytes);
}

part_size sort_state_kept(const sort_state *state)
{
    part_size total = {0};
    for (size_t bin = 0; bin < store_parts(state->unsorted); bin++)
        part_size_add(&total, store_size(state->unsorted, bin));
    return total;
}

static bool deal_bins_if_even(sort_state *state)
{
    size_t bins = store_parts(state->unsorted), ranges = state->range_count;
    uint64_t share = sort_state_kept(state).bytes / ranges + 1, dealt = 0;
    for (size_t bin = 0; bin < bins; bin++)
        if (store_size(state->unsorted, bin).bytes >
            size_max(MOST_SHARES_IN_A_BIN * share, TRIFLING_BIN_BYTES))
            return false;
    state->first_bins = allocate(ranges + 1, sizeof *state->first_bins);
    for (size_t range = 0, bin = 0; range < ranges; state->first_bins[++range] = bin) {
        for (; bin < bins && dealt < (range + 1) * share; bin++) {
            dealt += store_size(state->unsorted, bin).bytes;
            if (state->range_bytes)
                state->range_bytes[range] += state->bin_bytes[bin];
        }
    }
    return true;
}

void sort_state_choose_ranges(sort_state *state, const sample *keys, size_t ranges, bool measures)
{
    store_seal(state->unsorted);
    state->range_count = ranges;
    state->range_bytes = measures ? allocate(ranges, sizeof(uint64_t)) : NULL;
    if (!state->rank_scale || !deal_bins_if_even(state))
        state->bounds = splitters_from_sample(keys, ranges);
}

void sort_state_free(sort_state *state)
{
    store_free(state->unsorted);
    splitters_free(state->bounds);
    sample_free(&state->keys);
    free(state->range_bytes);
    free(state->bin_bytes);
    free(state->first_bins);
}

static bool keep_by_rank(sorter *self, const group *rows)
{
    if (!self->bin_bytes)
        self->bin_bytes = allocate(self->batches.to.partitions, sizeof *self->bin_bytes);
    const span *keys = group_field(rows, FIELD_SORT_KEY), *texts = group_field(rows, FIELD_ROW);
    uint64_t scale = self->shared->rank_scale, *sizes = self->bin_bytes;
    uint16_t bins[GROUP_ROWS];
    for (size_t i = 0, count = rows->count; i < count; i++) {
        bins[i] = (uint16_t)(ranked_key_rank(keys[i].data) * scale >> 32);
        sizes[bins[i]] += texts[i].size;
    }
    return batcher_add(&self->batches, group_all(rows), bins);
}

static bool keep(void *stage, group *rows)
{
    static const uint16_t one_partition[GROUP_ROWS];
    sorter *self = stage;
    sort_state *shared = self->shared;
    for (size_t i = 0; sample_is_due(&self->gap, &i, rows->count); i++) {
        pthread_mutex_lock(&shared->lock);
        self->gap = sample_add(&shared->keys, group_field(rows, FIELD_SORT_KEY)[i]);
        pthread_mutex_unlock(&shared->lock);
    }
    if (!self->batches.to.own)
        batcher_open(&self->batches, self->context,
                     (batch_route){.own = shared->unsorted, .partitions = store_parts(shared->unsorted)});
    return shared->rank_scale ? keep_by_rank(self, rows)
                              : batcher_add(&self->batches, group_all(rows), one_partition);
}

record_sink sorter_sink(sorter *self)
{
    return (record_sink){self, keep, NULL};
}

bool sorter_flush(sorter *self)
{
    bool ok = batcher_finish(&self->batches);
    pthread_mutex_lock(&self->shared->lock);
    for (size_t bin = 0; self->bin_bytes && bin < self->batches.to.partitions; bin++)
        self->shared->bin_bytes[bin] += self->bin_bytes[bin];
    pthread_mutex_unlock(&self->shared->lock);
    sorter_free(self);
    return ok;
}

void sorter_free(sorter *self)
{
    batcher_free(&self->batches);
    free(self->bin_bytes);
    self->bin_bytes = NULL;
}

typedef struct {
    const splitters *bounds;
    owner_sink out;
    uint64_t *row_bytes; /* or NULL: by range, added to */
} ranging;

static bool route_by_range(stage_context *context, group *rows, void *visitor)
{
    (void)context;
    const ranging *by = visitor;
    uint16_t ranges[GROUP_ROWS];
    splitters_find(by->bounds, group_field(rows, FIELD_SORT_KEY), rows->count, ranges);
    for (size_t i = 0; by->row_bytes && i < rows->count; i++)
        by->row_bytes[ranges[i]] += group_field(rows, FIELD_ROW)[i].size;
    return by->out.take(by->out.stage, SIDE_LEFT, group_all(rows), ranges);
}

bool sorter_spread_some(sorter *self, bool *is_over)
{
    sort_state *shared = self->shared;
    store_reader claimed;
    if ((*is_over = shared->first_bins || !store_claim(shared->unsorted, &claimed)))
        return true;
    ranging by = {shared->bounds, self->owners,
                  shared->range_bytes ? allocate(shared->range_count, sizeof(uint64_t)) : NULL};
    bool ok = partition_visit(self->context, claimed, RESULT_FIELDS, route_by_range, &by);
    store_release(&claimed);
    pthread_mutex_lock(&shared->lock);
    for (size_t range = 0; by.row_bytes && range < shared->range_count; range++)
        shared->range_bytes[range] += by.row_bytes[range];
    pthread_mutex_unlock(&shared->lock);
    free(by.row_bytes);
    return ok;
}

static inline span entry_key(span records, sort_entry entry)
{
    return (span){records.data + entry.key_at, entry.key_size};
}

static bool list_keys(stage_context *context, span records, sort_entry *entries, uint64_t count)
{
    const uint8_t *start = records.data;
    group *rows = &context->loaded;
    group_prepare(rows, RESULT_FIELDS);
    while (records.size) {
        records_read(&records, rows);
        if (!rows->count || rows->count > count)
            return fail_damaged(&context->why, "a range to sort has malformed records, or too many");
        count -= rows->count;
        for (const span *key = group_field(rows, 0), *end = key + rows->count; key < end; key++)
            *entries++ = (sort_entry){0, (uint32_t)(key->data - start), (uint32_t)key->size};
    }
    return !count || fail_damaged(&context->why, "a range to sort has too few records");
}

static bool sort_in_memory(sorter *self, stored_partition stored, bool is_ranked)
{
    stage_context *context = self->context;
    uint64_t count = partition_size(stored).records;
    span records;
    void *room;
    if (!partition_load(context, stored, 2 * count * sizeof(sort_entry), &records, &room) ||
        !list_keys(context, records, room, count))
        return false;
    sort_entry *entries = room;
    if (is_ranked)
        entries = key_sort_ranked(records.data, entries, entries + count, count);
    else
        key_sort(records.data, entries, entries + count, count);
    for (uint64_t i = 1; i < count; i++)
        assert(span_compare(entry_key(records, entries[i - 1]), entry_key(records, entries[i])) <= 0);
    group *rows = &context->loaded;
    for (uint64_t at = 0; at < count; at += rows->count) {
        rows->count = size_min(rows->capacity, count - at);
        for (size_t i = 0; i < rows->count; i++)
            __builtin_prefetch(records.data + entries[at + i].key_at + entries[at + i].key_size);
        for (size_t i = 0; i < rows->count; i++) {
            span row = record_field(records.data + entries[at + i].key_at + entries[at + i].key_size);
            __builtin_prefetch(row.data + SLACK_BYTES);
            group_field(rows, FIELD_ROW)[i] = row;
        }
        if (stage_is_cancelled(context) || !self->out.take(self->out.stage, rows))
            return false;
    }
    return true;
}

/* Whole keys, not a sample's cut ones, so that any two of them divide the range. */
typedef struct {
    uint64_t gap, stride;
    size_t held_bytes;
    span *keys; /* each from bytes_copy() */
    size_t count;
} picking;

/* Keeps every second key, so that they stay spread over the range however few there is room for. */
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

static bool pick_keys(stage_context *context, group *rows, void *visitor)
{
    picking *picked = visitor;
    for (size_t i = 0; sample_is_due(&picked->gap, &i, rows->count); i++) {
        span key = group_field(rows, 0)[i];
        long_row_permit_take(&context->permit, key.size);
        APPEND(picked->keys, picked->count) = (span){bytes_copy(key).data, key.size};
        picked->held_bytes += key.size;
        if (picked->count > 2 && picked->count % 2 && picked->held_bytes > context->limits->table_bytes / 4)
            thin_out(picked);
        picked->gap = picked->stride - 1;
    }
    return true;
}

static splitters *choose_bounds(stage_context *context, stored_partition stored, size_t ranges)
{
    picking picked = {.stride = size_max(partition_size(stored).records / (ranges * KEYS_FOR_EACH_RANGE), 1)};
    bool ok =
        partition_visit(context, store_open(stored.records, stored.part), RESULT_FIELDS, pick_keys, &picked);
    splitters *bounds = ok ? splitters_new(picked.keys, picked.count, ranges) : NULL;
    for (size_t i = 0; i < picked.count; i++)
        free((void *)picked.keys[i].data);
    free(picked.keys);
    return bounds;
}

static bool add_to_split(void *stage, side which, selection rows, const uint16_t *ranges)
{
    (void)which;
    return batcher_add(stage, rows, ranges);
}

bool sorter_sort_range(sorter *self, store *ranges, size_t place, bool is_ranked)
{
    stage_context *context = self->context;
    stored_partition stored = {ranges, .part = place};
    if (partition_fits(context, stored))
        return sort_in_memory(self, stored, is_ranked);
    size_t parts = partition_split_parts(context, stored);
    splitters *bounds = choose_bounds(context, stored, parts);
    if (!bounds)
        return false;
    context->counts.sort_splits++;
    ranging by = {bounds, {&self->batches, add_to_split}, NULL};
    store *split = partition_begin_split(context, &self->batches, parts, SIDE_LEFT, self->shared->pool,
                                         &self->shared->spilled_bytes);
    bool ok = partition_end_split(&self->batches, partition_visit(context, store_open(ranges, place),
                                                                  RESULT_FIELDS, route_by_range, &by));
    splitters_free(bounds);
    for (size_t part = 0; ok && part < parts; part++)
        ok = store_size(split, part).records < partition_size(stored).records
                 ? sorter_sort_range(self, split, part, is_ranked)
                 : fail_damaged(&context->why, "rows to sort have the same key, which is unique");
    store_free(split);
    return ok;
}

bool sorter_sort_bins(sorter *self, size_t range)
{
    const sort_state *shared = self->shared;
    for (size_t bin = shared->first_bins[range]; bin < shared->first_bins[range + 1]; bin++) {
        uint64_t rows = store_size(shared->unsorted, bin).records;
        self->context->rows_out += rows;
        if (rows && !sorter_sort_range(self, shared->unsorted, bin, true))
            return false;
    }
    return true;
}
