#include "worker/join/probe.h"

bool probe_keeps_unmatched(const join_plan *join, side which)
{
    return join->unmatched[which].field_count || join->unmatched_field[which];
}

bool probe_fail_repeated(joiner *self, side which, span key)
{
    size_t join = self->shared->index;
    const job *plan = self->context->plan;
    shown name = key_show(&plan->keys, self->shared->plan->key_parts, key);
    if (plan->diff.is_on)
        fail(&self->context->why, STATUS_INPUT,
             "the key '%s' is in more than one row, so a diff cannot tell which to compare; give --on enough "
             "columns to tell them apart",
             name.text);
    else
        fail(&self->context->why, STATUS_INPUT,
             "--validate failed: the %s side has the key '%s' more than once",
             which == SIDE_LEFT ? "left" : "right", name.text);
    if (join && which == SIDE_LEFT)
        return fail_within(&self->context->why, "the result of join %zu", join);
    return fail_within(&self->context->why, "%s",
                       show_path((const char *)plan->tables[join + which].name.data).text);
}

static group *fetched_group(joiner *self, side which)
{
    group *fetched = &self->fetched;
    group_prepare(fetched, joiner_width(self, which));
    return fetched;
}

bool probe_build(joiner *self, side which, hash_table *table, span records, uint64_t count, void *buckets)
{
    const job *plan = self->context->plan;
    if (!hash_table_build(table, records, count, buckets, plan->seed, fetched_group(self, which)))
        return fail_damaged(&self->context->why, "a partition does not hold the records that were counted");
    observe_table(&self->observer, table);
    return !self->shared->plan->unique[which] || !table->repeated_key.data ||
           probe_fail_repeated(self, which, table->repeated_key);
}

static bool is_given_alone(const join_plan *join, side which, bool matched)
{
    return matched ? join->matched[which].field_count : probe_keeps_unmatched(join, which);
}

/* Gives what records of one side make with no partner beside them. */
static bool give_alone(joiner *self, side which, bool matched, selection records)
{
    const join_state *shapes = self->shared;
    uint32_t side_field = matched ? 0 : self->shared->plan->unmatched_field[which];
    pairing rows = {.count = records.count};
    rows.sides[which] = records;
    return results_give(&self->results, matched ? &shapes->matched[which] : &shapes->unmatched[which],
                        &rows) &&
           (!side_field || self->sinks.unmatched.take(self->sinks.unmatched.stage,
                                                      STREAM_UNMATCHED_LEFT + which, records, side_field));
}

static void count_rows(joiner *self, side which, bool matched, uint64_t rows)
{
    join_tally *counts = joiner_counts(self);
    (matched ? counts->matched : counts->unmatched)[which] += rows;
}

bool probe_settle(joiner *self, side which, bool matched, selection records)
{
    count_rows(self, which, matched, records.count);
    return give_alone(self, which, matched, records);
}

/* Matched keys are sampled on the build side, which has each only once. */
bool probe_settle_missing(joiner *self, side which, selection records)
{
    observe_keys(&self->observer, which, false, records.count, selected_key, &records);
    return probe_settle(self, which, false, records);
}

bool probe_settle_built(joiner *self, side build, bool matched, const uint8_t *const *keys, size_t count)
{
    count_rows(self, build, matched, count);
    group *fetched = fetched_group(self, build);
    for (size_t at = 0; at < count && is_given_alone(self->shared->plan, build, matched);
         at += fetched->capacity) {
        records_fetch(keys + at, size_min(fetched->capacity, count - at), fetched);
        if (!give_alone(self, build, matched, group_all(fetched)))
            return false;
    }
    return true;
}

bool probe_nulls(joiner *self, side which, selection records)
{
    joiner_counts(self)->null_keys[which] += records.count;
    return probe_settle(self, which, false, records);
}

bool probe_give_pairs(joiner *self, side build, selection probes, const uint8_t *const *keys)
{
    group *fetched = fetched_group(self, build);
    for (size_t at = 0; at < probes.count; at += fetched->capacity) {
        pairing rows = {.count = size_min(fetched->capacity, probes.count - at)};
        records_fetch(keys + at, rows.count, fetched);
        rows.sides[build] = group_all(fetched);
        rows.sides[side_other(build)] = selection_part(probes, at, rows.count);
        if (!results_give(&self->results, &self->shared->pair, &rows))
            return false;
    }
    return true;
}

static bool pair_all(joiner *self, side build, const group *records, const probe_result *found)
{
    if (!found->any_list)
        return probe_give_pairs(self, build, (selection){records, found->hits, found->hit_count},
                                found->first);
    const uint8_t *keys[GROUP_ROWS];
    uint16_t picks[GROUP_ROWS];
    size_t count = 0;
    for (size_t hit = 0; hit < found->hit_count; hit++) {
        const key_list *list = found->lists[hit];
        const uint8_t *base = list ? found->first[hit] - list->places[0] : found->first[hit];
        for (uint32_t i = 0, members = list ? list->count : 1; i < members; i++) {
            keys[count] = base + (list ? list->places[i] : 0);
            hash_table_prefetch(keys[count], found->prefetch_bytes);
            picks[count++] = found->hits[hit];
            if (count < GROUP_ROWS)
                continue;
            if (!probe_give_pairs(self, build, (selection){records, picks, count}, keys))
                return false;
            count = 0;
        }
    }
    return probe_give_pairs(self, build, (selection){records, picks, count}, keys);
}

bool probe_records(joiner *self, const probing *with, selection records)
{
    probe_result found;
    hash_table_probe(with->tables, with->partitions, records, &found);
    selection hits = {records.records, found.hits, found.hit_count};
    selection misses = {records.records, found.misses, found.miss_count};
    side which = side_other(with->build);
    span repeated;
    if (with->watch && !repeat_watch_take(with->watch, records.records, &found, &repeated))
        return probe_fail_repeated(self, which, repeated);
    if (!observe_null_words(&self->observer, records.records, &found, with->is_repeat))
        return false;
    observe_hits(&self->observer, with->build, records.records, &found);
    if (!with->is_repeat)
        observe_repeats(&self->observer, with->build, records.records, &found);
    if (!with->is_repeat &&
        !(probe_settle(self, which, true, hits) && probe_settle_missing(self, which, misses)))
        return false;
    return !self->shared->pair.field_count || pair_all(self, with->build, records.records, &found);
}

/* Build records that share a fate, on their way to give_alone(). */
typedef struct {
    side which;
    bool matched;
    const hash_table *table;
    size_t count;
    const uint8_t *keys[GROUP_ROWS];
} tail_rows;

static bool flush_tail(joiner *self, tail_rows *rows)
{
    group *fetched = &self->fetched;
    records_fetch(rows->keys, rows->count, fetched);
    rows->count = 0;
    return give_alone(self, rows->which, rows->matched, group_all(fetched));
}

static uint32_t entry_rows(const hash_table *table, table_entry entry)
{
    return entry & ENTRY_REPEATED ? hash_table_list(table, entry)->count : 1;
}

static bool give_entries(joiner *self, tail_rows *rows, const table_entry *entries, size_t count)
{
    const hash_table *table = rows->table;
    uint64_t total = table->lists ? 0 : count;
    for (size_t i = 0; table->lists && i < count; i++)
        total += entry_rows(table, entries[i]);
    count_rows(self, rows->which, rows->matched, total);
    if (!is_given_alone(self->shared->plan, rows->which, rows->matched))
        return true;
    size_t capacity = fetched_group(self, rows->which)->capacity;
    for (size_t i = 0; i < count; i++) {
        table_entry place = entries[i] & ENTRY_PLACE;
        const uint32_t *places =
            entries[i] & ENTRY_REPEATED ? hash_table_list(table, entries[i])->places : &place;
        for (uint32_t member = 0, members = entry_rows(table, entries[i]); member < members; member++) {
            rows->keys[rows->count] = table->records + places[member];
            hash_table_prefetch(rows->keys[rows->count++], table->prefetch_bytes);
            if (rows->count == capacity && !flush_tail(self, rows))
                return false;
        }
    }
    return flush_tail(self, rows);
}

typedef struct {
    const hash_table *table;
    const table_entry *entries;
} entry_list;

static span entry_key(const void *context, size_t index)
{
    const entry_list *list = context;
    return record_field(hash_table_first(list->table, list->entries[index]));
}

static bool settle_entries(joiner *self, tail_rows *rows, bool matched, const table_entry *entries,
                           size_t count)
{
    rows->matched = matched;
    observe_keys(&self->observer, rows->which, matched, count, entry_key,
                 &(entry_list){rows->table, entries});
    return give_entries(self, rows, entries, count);
}

bool probe_tail(joiner *self, side build, const hash_table *table)
{
    enum { BUCKETS_AT_ONCE = 128 };
    tail_rows rows = {build, false, table, 0, {0}};
    if (table->nulls) {
        joiner_counts(self)->null_keys[build] += entry_rows(table, table->nulls);
        if (!give_entries(self, &rows, &table->nulls, 1))
            return false;
    }
    for (size_t first = 0; first < table->bucket_count; first += BUCKETS_AT_ONCE) {
        table_entry matched[BUCKETS_AT_ONCE * BUCKET_ENTRIES], unmatched[BUCKETS_AT_ONCE * BUCKET_ENTRIES];
        size_t matched_count = 0, unmatched_count = 0;
        for (size_t i = first; i < size_min(first + BUCKETS_AT_ONCE, table->bucket_count); i++) {
            for (size_t slot = 0; slot < BUCKET_ENTRIES; slot++) {
                table_entry entry = table->buckets[i].entries[slot];
                matched[matched_count] = unmatched[unmatched_count] = entry;
                matched_count += (entry & ENTRY_MATCHED) != 0;
                unmatched_count += (entry != 0) & !(entry & ENTRY_MATCHED);
            }
        }
        if (!settle_entries(self, &rows, true, matched, matched_count) ||
            !settle_entries(self, &rows, false, unmatched, unmatched_count))
            return false;
    }
    return true;
}
