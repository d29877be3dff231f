#include "worker/join/probe.h"

#include "worker/join/key_stats.h"
#include "worker/run/pipeline.h"

bool probe_keeps_unmatched(const job *plan, size_t join, side which)
{
    return plan->joins[join].unmatched[which].field_count || plan->joins[join].unmatched_field[which];
}

bool probe_fail_repeated(lane *self, size_t join, side which, span key)
{
    const job *plan = self->run->plan;
    fail(&self->why, STATUS_INPUT, "--validate failed: the %s side has the key '%s' more than once",
         which == SIDE_LEFT ? "left" : "right", key_show(&plan->keys, plan->joins[join].key_parts, key).text);
    if (join && which == SIDE_LEFT)
        return fail_within(&self->why, "the result of join %zu", join);
    return fail_within(&self->why, "%s", show_path((const char *)plan->tables[join + which].name.data).text);
}

static group *fetched_group(lane *self, size_t join, side which)
{
    group *fetched = &self->stages[join].fetched;
    group_prepare(fetched, job_record_fields(self->run->plan, join, which));
    return fetched;
}

bool probe_build(lane *self, size_t join, side which, hash_table *table, span records, uint64_t count,
                 void *buckets)
{
    const job *plan = self->run->plan;
    if (!hash_table_build(table, records, count, buckets, plan->seed, fetched_group(self, join, which)))
        return fail_damaged(&self->why);
    observe_table(self, join, table);
    return !plan->joins[join].unique[which] || !table->repeated_key.data ||
           probe_fail_repeated(self, join, which, table->repeated_key);
}

static bool is_given_alone(const job *plan, size_t join, side which, bool matched)
{
    return matched ? plan->joins[join].matched[which].field_count : probe_keeps_unmatched(plan, join, which);
}

/* Gives what records of one side make with no partner beside them. */
static bool give_alone(lane *self, size_t join, side which, bool matched, selection records)
{
    const run_join *shapes = &self->run->joins[join];
    uint32_t side_field = matched ? 0 : self->run->plan->joins[join].unmatched_field[which];
    pairing rows = {.count = records.count};
    rows.sides[which] = records;
    return pipeline_give(self, join, matched ? &shapes->matched[which] : &shapes->unmatched[which], &rows) &&
           (!side_field || outlet_write(self, STREAM_UNMATCHED_LEFT + which, records, side_field, true));
}

static void count_rows(lane *self, size_t join, side which, bool matched, uint64_t rows)
{
    join_tally *counts = &self->counts.joins[join];
    (matched ? counts->matched : counts->unmatched)[which] += rows;
}

static span selected_key(const void *context, size_t index)
{
    const selection *records = context;
    return group_field(records->records, 0)[records->picks[index]];
}

static bool settle_probes(lane *self, size_t join, side which, bool matched, selection records)
{
    count_rows(self, join, which, matched, records.count);
    if (!matched) /* the build side has the matched keys too, and each only once */
        observe_keys(self, join, which, false, records.count, selected_key, &records);
    return give_alone(self, join, which, matched, records);
}

bool probe_nulls(lane *self, size_t join, side which, selection records)
{
    self->counts.joins[join].null_keys[which] += records.count;
    count_rows(self, join, which, false, records.count);
    return give_alone(self, join, which, false, records);
}

/* Pairs probe records with the build records whose keys start at `keys`. */
static bool give_pairs(lane *self, const probing *with, selection probes, const uint8_t *const *keys)
{
    group *fetched = fetched_group(self, with->join, with->build);
    for (size_t at = 0; at < probes.count; at += fetched->capacity) {
        pairing rows = {.count = size_min(fetched->capacity, probes.count - at)};
        records_fetch(keys + at, rows.count, fetched);
        rows.sides[with->build] = group_all(fetched);
        rows.sides[side_other(with->build)] = selection_part(probes, at, rows.count);
        if (!pipeline_give(self, with->join, &self->run->joins[with->join].pair, &rows))
            return false;
    }
    return true;
}

static bool give_lists(lane *self, const probing *with, const group *records, const probe_result *found)
{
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
            if (!give_pairs(self, with, (selection){records, picks, count}, keys))
                return false;
            count = 0;
        }
    }
    return give_pairs(self, with, (selection){records, picks, count}, keys);
}

bool probe_records(lane *self, const probing *with, selection records)
{
    probe_result found;
    hash_table_probe(with->tables, with->partitions, records, &found);
    selection hits = {records.records, found.hits, found.hit_count};
    selection misses = {records.records, found.misses, found.miss_count};
    side which = side_other(with->build);
    observe_hits(self, with->join, with->build, records.records, &found);
    if (!with->is_repeat && !(settle_probes(self, with->join, which, true, hits) &&
                              settle_probes(self, with->join, which, false, misses)))
        return false;
    if (!self->run->joins[with->join].pair.field_count)
        return true;
    return found.any_list ? give_lists(self, with, records.records, &found)
                          : give_pairs(self, with, hits, found.first);
}

/* Build records that share a fate, on their way to give_alone(). */
typedef struct {
    size_t join;
    side which;
    bool matched;
    const hash_table *table;
    size_t count;
    const uint8_t *keys[GROUP_ROWS];
} tail_rows;

static bool flush_tail(lane *self, tail_rows *rows)
{
    group *fetched = &self->stages[rows->join].fetched;
    records_fetch(rows->keys, rows->count, fetched);
    rows->count = 0;
    return give_alone(self, rows->join, rows->which, rows->matched, group_all(fetched));
}

static uint32_t entry_rows(const hash_table *table, table_entry entry)
{
    return entry & ENTRY_REPEATED ? hash_table_list(table, entry)->count : 1;
}

static bool give_entries(lane *self, tail_rows *rows, const table_entry *entries, size_t count)
{
    const hash_table *table = rows->table;
    uint64_t total = table->lists ? 0 : count;
    for (size_t i = 0; table->lists && i < count; i++)
        total += entry_rows(table, entries[i]);
    count_rows(self, rows->join, rows->which, rows->matched, total);
    if (!is_given_alone(self->run->plan, rows->join, rows->which, rows->matched))
        return true;
    size_t capacity = fetched_group(self, rows->join, rows->which)->capacity;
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

static bool settle_entries(lane *self, tail_rows *rows, bool matched, const table_entry *entries,
                           size_t count)
{
    rows->matched = matched;
    observe_keys(self, rows->join, rows->which, matched, count, entry_key,
                 &(entry_list){rows->table, entries});
    return give_entries(self, rows, entries, count);
}

bool probe_tail(lane *self, size_t join, side build, const hash_table *table)
{
    enum { BUCKETS_AT_ONCE = 128 };
    tail_rows rows = {join, build, false, table, 0, {0}};
    if (table->nulls) {
        self->counts.joins[join].null_keys[build] += entry_rows(table, table->nulls);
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
