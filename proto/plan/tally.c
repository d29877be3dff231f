#include "proto/plan/tally.h"

#include "common/key/key_hash.h"

#include <stdlib.h>

/* Enough that the samples of a table of 10,000 rows hold every key. */
enum { SAMPLE_COUNT = 12288, SAMPLES_PER_JOIN = 3, REPEAT_SAMPLE_DIVISOR = 4 };

void tally_init(tally *counts, size_t table_count, size_t sample_bytes)
{
    *counts = (tally){.table_count = table_count, .join_count = table_count ? table_count - 1 : 0};
    counts->tables = allocate(table_count, sizeof *counts->tables);
    counts->joins = allocate(counts->join_count, sizeof *counts->joins);
    for (size_t j = 0; j < counts->join_count; j++) {
        sample empty = {.max_count = SAMPLE_COUNT,
                        .max_bytes = sample_bytes / (SAMPLES_PER_JOIN * counts->join_count)};
        join_tally *join = &counts->joins[j];
        join->matched_keys = join->unmatched_keys[SIDE_LEFT] = join->unmatched_keys[SIDE_RIGHT] = empty;
        join->right_repeats = (sample){.max_count = empty.max_count / REPEAT_SAMPLE_DIVISOR,
                                       .max_bytes = empty.max_bytes / REPEAT_SAMPLE_DIVISOR};
        /* Estimates multiply two samples' strides, so their choices must be independent. */
        join->unmatched_keys[SIDE_RIGHT].random = HASH_MIXER;
        join->matched_keys.random = 2 * HASH_MIXER;
    }
}

static void add_heavy_key(heavy_key *into, const heavy_key *from)
{
    if (heavy_key_pairs(into) && span_equal(bytes_span(&into->key), bytes_span(&from->key))) {
        side build = into->build, probe = side_other(build);
        into->rows[probe] += from->rows[probe];
        if (from->rows[build] > into->rows[build])
            into->rows[build] = from->rows[build];
    } else if (heavy_key_pairs(from) > heavy_key_pairs(into)) {
        bytes_free(&into->key);
        *into = *from;
        into->key = bytes_copy(bytes_span(&from->key));
    }
}

void tally_note_repeated(join_tally *counts, span key, uint64_t rows)
{
    if (rows <= counts->most_repeats)
        return;
    bytes_free(&counts->most_repeated);
    counts->most_repeated = bytes_copy(key);
    counts->most_repeats = rows;
}

static void add_join(join_tally *into, const join_tally *from)
{
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        into->matched[which] += from->matched[which];
        into->unmatched[which] += from->unmatched[which];
        into->null_keys[which] += from->null_keys[which];
        sample_merge(&into->unmatched_keys[which], &from->unmatched_keys[which]);
    }
    sample_merge(&into->matched_keys, &from->matched_keys);
    sample_merge(&into->right_repeats, &from->right_repeats);
    tally_note_repeated(into, bytes_span(&from->most_repeated), from->most_repeats);
    for (size_t word = 0; word < NULL_WORD_COUNT; word++) {
        into->null_word_rows[word] += from->null_word_rows[word];
        into->null_word_repeats[word] += from->null_word_repeats[word];
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            into->null_word_matched[which][word] += from->null_word_matched[which][word];
    }
    into->rows_out += from->rows_out;
    into->no_partner += from->no_partner;
    into->outside_within += from->outside_within;
    for (size_t i = 0; i < MAX_COMPARISONS; i++)
        into->late_kinds[i] |= from->late_kinds[i];
    into->spilled_bytes += from->spilled_bytes;
    into->splits += from->splits;
    into->blocks += from->blocks;
    add_heavy_key(&into->heaviest, &from->heaviest);
}

static void add_table(table_tally *into, const table_tally *from)
{
    into->rows += from->rows;
    into->skipped += from->skipped;
    into->filtered += from->filtered;
    into->rejected += from->rejected;
    into->untagged += from->untagged;
}

table_tally tally_all_tables(const tally *counts)
{
    table_tally all = {0};
    for (size_t t = 0; t < counts->table_count; t++)
        add_table(&all, &counts->tables[t]);
    return all;
}

void tally_reserve_changes(tally *counts, size_t columns)
{
    if (columns <= counts->change_count)
        return;
    counts->changes = reallocate(counts->changes, columns, sizeof *counts->changes);
    while (counts->change_count < columns)
        counts->changes[counts->change_count++] = 0;
}

void tally_add(tally *into, const tally *from)
{
    for (size_t t = 0; t < into->table_count; t++)
        add_table(&into->tables[t], &from->tables[t]);
    for (size_t j = 0; j < into->join_count; j++)
        add_join(&into->joins[j], &from->joins[j]);
    tally_reserve_changes(into, from->change_count);
    for (size_t i = 0; i < from->change_count; i++)
        into->changes[i] += from->changes[i];
    into->sort_spilled_bytes += from->sort_spilled_bytes;
    into->sort_splits += from->sort_splits;
}

void tally_clear(tally *counts)
{
    memset(counts->tables, 0, counts->table_count * sizeof *counts->tables);
    memset(counts->joins, 0, counts->join_count * sizeof *counts->joins);
    for (size_t i = 0; i < counts->change_count; i++)
        counts->changes[i] = 0;
    counts->sort_spilled_bytes = counts->sort_splits = 0;
}

void tally_free(tally *counts)
{
    for (size_t j = 0; j < counts->join_count; j++) {
        bytes_free(&counts->joins[j].heaviest.key);
        bytes_free(&counts->joins[j].most_repeated);
        sample_free(&counts->joins[j].right_repeats);
        sample_free(&counts->joins[j].matched_keys);
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            sample_free(&counts->joins[j].unmatched_keys[which]);
    }
    free(counts->tables);
    free(counts->joins);
    free(counts->changes);
    *counts = (tally){0};
}
