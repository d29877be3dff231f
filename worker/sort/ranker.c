#include "worker/sort/ranker.h"

#include "common/key/key.h"

enum { RANGE_RECORDS = 8192, MOST_RANGES = 128, KEYS_FOR_EACH_RANGE = 32, PARTITIONS_FOR_A_SAMPLED_ONE = 32 };
#define MADE_BYTES (32 * KIB)

/* The row that is sorted for a build record. */
typedef struct {
    const uint8_t *key_start;
    uint8_t *position;
} listed_record;

/* In key order, a pair's sort key is its key, a zero, and the position on each side. */
static bool find_positions(const job *plan, uint32_t *fields)
{
    const join_plan *join = &plan->joins[0];
    if (plan->join_count != 1 || !plan->output.ordered || plan->diff.is_on ||
        conditions_exist(&join->conditions) || !join->pair.field_count)
        return false;
    const field_plan *key = &join->pair.fields[FIELD_SORT_KEY];
    if (key->piece_count != 4 || key->pieces[0].kind != PIECE_KEY_PART)
        return false;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        const piece *position = &key->pieces[2 + which];
        if (join->matched[which].field_count || join->unmatched[which].field_count ||
            position->kind != PIECE_COPY || position->from != which)
            return false;
        fields[which] = position->field;
    }
    return true;
}

/* Partitions go by hash, so a few of them are a fair sample. */
static splitters *choose_bounds(store *loaded, size_t width, size_t ranges, size_t sample_bytes)
{
    sample keys = {.max_count = ranges * KEYS_FOR_EACH_RANGE, .max_bytes = sample_bytes};
    group records = {0};
    group_prepare(&records, width);
    uint64_t gap = 0;
    for (size_t part = 0; part < store_parts(loaded); part += PARTITIONS_FOR_A_SAMPLED_ONE) {
        store_reader reader = store_open(loaded, part);
        for (span slice; store_borrow(&reader, &slice);)
            for (records_read(&slice, &records); records.count; records_read(&slice, &records))
                for (size_t i = 0; sample_is_due(&gap, &i, records.count); i++)
                    gap = sample_add(&keys, group_field(&records, 0)[i]);
    }
    splitters *bounds = splitters_from_sample(&keys, ranges);
    group_free(&records);
    sample_free(&keys);
    return bounds;
}

void ranker_open(ranker *self, ranking *ranks, const job *plan, const grant *limits, store *loaded,
                 sort_state *sorting, size_t bins)
{
    uint64_t count = 0;
    for (size_t part = 0; part < store_parts(loaded); part++) {
        count += store_size(loaded, part).records;
        /* There is no room to copy the key of a very long record. */
        if (store_longest_slice(loaded, part) > limits->batch_bytes)
            return;
    }
    if (!count || count > UINT32_MAX || !find_positions(plan, ranks->position_fields))
        return;
    ranks->is_on = true;
    ranks->build = plan->joins[0].build;
    size_t ranges = size_clamp(count / RANGE_RECORDS, 1, MOST_RANGES);
    self->ranks = ranks;
    self->width = job_record_fields(plan, 0, ranks->build);
    self->bounds = choose_bounds(loaded, self->width, ranges, limits->sample_bytes / 4);
    self->listed = store_new(sorting->pool, ranges, &sorting->spilled_bytes);
    sort_state_keep_by_rank(sorting, count, bins);
}

void ranker_close(ranker *self)
{
    splitters_free(self->bounds);
    store_free(self->listed);
    *self = (ranker){0};
}

static bool list_group(const ranker *self, sorter *lane, const group *records, uint8_t *made)
{
    const span *keys = group_field(records, 0);
    const span *positions = group_field(records, self->ranks->position_fields[self->ranks->build]);
    uint16_t ranges[GROUP_ROWS];
    splitters_find(self->bounds, keys, records->count, ranges);
    span fields[RESULT_FIELDS * GROUP_ROWS];
    group rows = {.capacity = GROUP_ROWS, .width = RESULT_FIELDS, .fields = fields};
    for (size_t at = 0; at < records->count; at += rows.count) {
        uint8_t *to = made;
        for (rows.count = 0; at + rows.count < records->count && to < made + MADE_BYTES; rows.count++) {
            size_t i = at + rows.count;
            listed_record row = {record_field_start(keys[i]), (uint8_t *)positions[i].data};
            uint8_t *end = key_escape(keys[i], to);
            *end = 0;
            end = mempcpy(end + 1, row.position, POSITION_BYTES);
            group_field(&rows, FIELD_SORT_KEY)[rows.count] = (span){to, (size_t)(end - to)};
            group_field(&rows, FIELD_ROW)[rows.count] = (span){end, sizeof row};
            to = mempcpy(end, &row, sizeof row);
        }
        if (!batcher_add(&lane->batches, group_all(&rows), ranges + at))
            return false;
    }
    return true;
}

bool ranker_list(const ranker *self, sorter *lane, span records)
{
    stage_context *context = lane->context;
    if (!lane->batches.to.own)
        batcher_open(&lane->batches, context,
                     (batch_route){.own = self->listed, .partitions = store_parts(self->listed)});
    buffer *made = stage_table(context, MADE_BYTES + 2 * context->limits->batch_bytes + KIB);
    group_prepare(&context->loaded, self->width);
    while (made && records.size) {
        records_read(&records, &context->loaded);
        if (!context->loaded.count)
            return fail_damaged(&context->why, "a replica holds a malformed record");
        if (!list_group(self, lane, &context->loaded, made->data))
            return false;
    }
    return made;
}

typedef struct {
    ranking *ranks;
    uint32_t next, key_rank;
    span key; /* of the record before */
} numbering;

static listed_record listed_at(const group *rows, size_t index)
{
    listed_record row;
    memcpy(&row, group_field(rows, FIELD_ROW)[index].data, sizeof row);
    return row;
}

/* A key's left records each go with all of its right ones in turn, so only right records share a rank. */
static bool write_ranks(void *stage, group *rows)
{
    numbering *order = stage;
    bool has_ties = false, may_tie = order->ranks->build == SIDE_RIGHT;
    for (size_t i = 0; i < rows->count; i++) {
        __builtin_prefetch(listed_at(rows, i).key_start);
        __builtin_prefetch(listed_at(rows, i).position + POSITION_BYTES - 1);
    }
    for (size_t i = 0; i < rows->count; i++, order->next++) {
        listed_record row = listed_at(rows, i);
        span key = record_field(row.key_start);
        bool is_tie = may_tie && order->key.data && span_equal(key, order->key);
        has_ties |= is_tie;
        order->key = key;
        order->key_rank = is_tie ? order->key_rank : order->next;
        store_u64(row.position, __builtin_bswap64((uint64_t)order->key_rank << 32 | order->next));
    }
    if (has_ties)
        order->ranks->has_ties = true;
    return true;
}

bool ranker_rank(ranker *self, sorter *lane)
{
    bool ok = true;
    for (size_t range; ok && (range = self->next_range++) < store_parts(self->listed);) {
        numbering order = {.ranks = self->ranks};
        for (size_t earlier = 0; earlier < range; earlier++)
            order.next += (uint32_t)store_size(self->listed, earlier).records;
        sorter by_key = {lane->context, lane->shared, .out = {&order, write_ranks, NULL}};
        ok = sorter_sort_range(&by_key, self->listed, range, false);
    }
    return ok;
}
