#include "worker/join/comparer.h"

#include "worker/match/match_index.h"

/* Once a table is indexed, every key has a key_list with one place, and its run follows that. */
enum { LIST_WORDS = (sizeof(key_list) + sizeof(uint32_t) + sizeof(match_run)) / sizeof(uint32_t) };

ALWAYS_INLINE match_run run_of(const key_list *list)
{
    match_run run;
    memcpy(&run, list->places + 1, sizeof run);
    return run;
}

void comparer_find_nulls(const joiner *self, side which, group *records)
{
    const conditions *asked = &self->shared->plan->conditions;
    if (!asked->count)
        return;
    const span *one = group_field(records, asked->comparisons[0].fields[which]);
    const span *other = group_field(records, asked->comparisons[asked->count - 1].fields[which]);
    int most_missing = asked->is_interval[which];
    for (size_t row = 0, count = records->count; row < count; row++)
        records->null[row] |= !one[row].size + !other[row].size > most_missing;
}

/* `only` is room for the place of a key that does not repeat. */
static const uint32_t *places_of(const hash_table *table, table_entry entry, uint32_t *only, uint32_t *count)
{
    *only = entry & ENTRY_PLACE;
    *count = entry & ENTRY_REPEATED ? hash_table_list(table, entry)->count : entry != 0;
    return entry & ENTRY_REPEATED ? hash_table_list(table, entry)->places : only;
}

static bool index_table(const match_rules *rules, hash_table *table, uint64_t count)
{
    buffer *lists = buffer_try(hash_table_key_count(table) * LIST_WORDS * sizeof(uint32_t));
    index_builder build;
    if (!lists || !match_index_start(&build, rules, table->records, count)) {
        buffer_release(lists);
        return false;
    }
    uint32_t *words = (uint32_t *)lists->data, at = 0, only, rows;
    for (bucket *each = table->buckets; each < table->buckets + table->bucket_count; each++) {
        for (size_t i = 0; i < each->used; i++, at += LIST_WORDS) {
            const uint32_t *places = places_of(table, each->entries[i], &only, &rows);
            match_run run = match_index_add_run(&build, places, rows);
            key_list *list = (key_list *)(words + at);
            list->count = 1;
            list->places[0] = build.index->orders[0].entries[run.entries.first].place;
            memcpy(list->places + 1, &run, sizeof run);
            each->entries[i] = ENTRY_REPEATED | at;
        }
    }
    const uint32_t *nulls = places_of(table, table->nulls, &only, &rows);
    table->matches = match_index_finish(&build, nulls, rows);
    lists->size = at * sizeof(uint32_t);
    buffer_release(table->lists);
    table->lists = lists;
    table->list_words = words;
    table->nulls = 0;
    return true;
}

bool comparer_build(joiner *self, side which, hash_table *table, span records, uint64_t count, void *buckets)
{
    return probe_build(self, which, table, records, count, buckets) &&
           index_table(&self->shared->rules, table, count);
}

static side probe_side(const joiner *self)
{
    return side_other(self->shared->plan->build);
}

/* Those that had the key, and so are no sample of keys that are missing. */
static bool settle_by_fate(joiner *self, const match_probes *asked, const match_result *found)
{
    uint16_t matched[GROUP_ROWS], unmatched[GROUP_ROWS];
    size_t matched_count = 0, unmatched_count = 0, out_of_reach = 0;
    for (size_t i = 0; i < asked->probes.count; i++) {
        matched[matched_count] = unmatched[unmatched_count] = asked->probes.picks[i];
        matched_count += found->fates[i] == FATE_MATCHED;
        unmatched_count += found->fates[i] != FATE_MATCHED;
        out_of_reach += found->fates[i] == FATE_OUT_OF_REACH;
    }
    join_tally *counts = joiner_counts(self);
    counts->outside_within += out_of_reach;
    counts->no_partner += unmatched_count - out_of_reach;
    const group *records = asked->probes.records;
    if (UNLIKELY(observer_has_null_word(&self->observer)))
        observe_null_word_rows(&self->observer, probe_side(self), matched_count, selected_key,
                               &(selection){records, matched, matched_count});
    return probe_settle(self, probe_side(self), true, (selection){records, matched, matched_count}) &&
           probe_settle(self, probe_side(self), false, (selection){records, unmatched, unmatched_count});
}

static uint32_t longest_run(const match_probes *asked)
{
    uint32_t longest = 0;
    for (size_t i = 0; i < asked->probes.count; i++)
        longest = asked->runs[i].entries.count > longest ? asked->runs[i].entries.count : longest;
    return longest;
}

static bool give_matches(joiner *self, const match_probes *asked, bool are_copies)
{
    match_result found;
    match_index_find(asked, &found);
    if (!are_copies && !settle_by_fate(self, asked, &found))
        return false;
    if (!asked->rules->gives_pairs)
        match_index_mark(asked, &found);
    uint64_t null_word_pairs[NULL_WORD_COUNT] = {0};
    while (asked->rules->gives_pairs && found.next < asked->probes.count) {
        uint16_t rows[GROUP_ROWS];
        const uint8_t *keys[GROUP_ROWS];
        selection paired = {asked->probes.records, rows, match_index_next_pairs(asked, &found, rows, keys)};
        if (UNLIKELY(observer_has_null_word(&self->observer)) &&
            !observe_null_word_pairs(&self->observer, paired, longest_run(asked), null_word_pairs))
            return false;
        if (!probe_give_pairs(self, self->shared->plan->build, paired, keys))
            return false;
    }
    return true;
}

bool comparer_probe(joiner *self, const probing *with, selection records)
{
    probe_result found;
    match_probes asked;
    hash_table_probe(with->tables, with->partitions, records, &found);
    asked.rules = &self->shared->rules;
    asked.probes = (selection){records.records, found.hits, found.hit_count};
    for (size_t hit = 0; hit < found.hit_count; hit++) {
        size_t partition = hash_partition(records.records->hash[found.hits[hit]], with->partitions);
        asked.indexes[hit] = with->tables[partition].matches;
        asked.runs[hit] = run_of(found.lists[hit]);
    }
    return probe_settle_missing(self, probe_side(self),
                                (selection){records.records, found.misses, found.miss_count}) &&
           give_matches(self, &asked, false);
}

/* Selects in `others` the probes whose table is empty. `picks` is room for both. */
static void ask_ranges(const hash_table *tables, const uint16_t *ranges, selection records, uint16_t *picks,
                       match_probes *asked, selection *others)
{
    size_t front = 0, back = records.count;
    for (size_t i = 0; i < records.count; i++) {
        const hash_table *table = &tables[ranges ? ranges[records.picks[i]] : 0];
        if (UNLIKELY(!table->lists->size)) {
            picks[--back] = records.picks[i];
            continue;
        }
        asked->indexes[front] = table->matches;
        asked->runs[front] = run_of(hash_table_list(table, 0));
        picks[front++] = records.picks[i];
    }
    asked->probes = (selection){records.records, picks, front};
    *others = (selection){records.records, picks + front, records.count - front};
}

bool comparer_probe_ranges(joiner *self, const hash_table *tables, const uint16_t *ranges, selection records,
                           bool are_copies)
{
    uint16_t picks[GROUP_ROWS];
    match_probes asked;
    selection alone;
    asked.rules = &self->shared->rules;
    ask_ranges(tables, ranges, records, picks, &asked, &alone);
    joiner_counts(self)->no_partner += are_copies ? 0 : alone.count;
    return (are_copies || probe_settle(self, probe_side(self), false, alone)) &&
           give_matches(self, &asked, are_copies);
}

size_t comparer_list_picks(const joiner *self, const hash_table *table, selection records, uint16_t *rows,
                           const uint8_t **keys)
{
    uint16_t picks[GROUP_ROWS];
    match_probes asked;
    match_result found;
    selection alone;
    asked.rules = &self->shared->rules;
    ask_ranges(table, NULL, records, picks, &asked, &alone);
    match_index_find(&asked, &found);
    return match_index_next_pairs(&asked, &found, rows, keys);
}

static span listed_key(const void *context, size_t index)
{
    return record_field(((const uint8_t *const *)context)[index]);
}

/* A key counts as matched if any of its rows is. */
static void observe_runs(joiner *self, side build, const hash_table *table)
{
    const uint8_t *keys[2][GROUP_ROWS];
    size_t counts[2] = {0}, words = table->lists->size / sizeof(uint32_t);
    for (uint32_t at = 0; at < words; at += LIST_WORDS) {
        const key_list *list = hash_table_list(table, at);
        axis_run run = run_of(list).entries;
        bool matched = memchr(table->matches->marks + run.first, true, run.count);
        keys[matched][counts[matched]++] = table->records + list->places[0];
        if (counts[matched] < GROUP_ROWS && at + LIST_WORDS < words)
            continue;
        for (int fate = 0; fate < 2; counts[fate++] = 0)
            observe_keys(&self->observer, build, fate, counts[fate], listed_key, (const void *)keys[fate]);
    }
}

bool comparer_tail(joiner *self, side build, const hash_table *table)
{
    const match_index *index = table->matches;
    match_index_settle(index);
    joiner_counts(self)->null_keys[build] += index->count - index->run_rows;
    if (self->shared->plan->key_parts && self->context->plan->sample_keys)
        observe_runs(self, build, table);
    for (size_t first = 0; first < index->count; first += GROUP_ROWS) {
        const uint8_t *keys[2][GROUP_ROWS];
        size_t counts[2] = {0};
        for (size_t entry = first; entry < size_min(first + GROUP_ROWS, index->count); entry++) {
            bool matched = index->marks[entry];
            keys[matched][counts[matched]++] = table->records + index->orders[0].entries[entry].place;
        }
        if (UNLIKELY(observer_has_null_word(&self->observer)))
            observe_null_word_rows(&self->observer, build, counts[true], listed_key,
                                   (const void *)keys[true]);
        for (int fate = 0; fate < 2; fate++)
            if (!probe_settle_built(self, build, fate, keys[fate], counts[fate]))
                return false;
    }
    return true;
}
