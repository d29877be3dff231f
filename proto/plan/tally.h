/* What happened to the rows. Workers count for one epoch, and the master adds up the last one's counts. */
#pragma once

#include "common/base/sample.h"
#include "common/key/null_words.h"
#include "format/format.h"
#include "proto/plan/job.h"

/* A key that both sides repeat. */
typedef struct {
    bytes key;        /* cut at SAMPLE_KEY_BYTES */
    uint64_t rows[2]; /* by side: all of the build side's, and the probe side's that were seen here */
    side build;
} heavy_key;

typedef struct {
    uint64_t matched[2], unmatched[2]; /* rows, by side; null keys count as unmatched */
    uint64_t null_keys[2];
    /* Of the probe side's unmatched rows that had the key: those that failed a comparison, or only --within.
     */
    uint64_t no_partner, outside_within;
    uint32_t late_kinds[MAX_COMPARISONS]; /* a bit for each kind seen in a column that the planner saw no
                                             value of */
    uint64_t rows_out;
    uint64_t null_word_rows[NULL_WORD_COUNT];    /* pairs of rows that each word matched */
    uint64_t null_word_repeats[NULL_WORD_COUNT]; /* probe rows that each word matched with several */
    uint64_t null_word_matched[2]
                              [NULL_WORD_COUNT]; /* under conditions instead: rows that it matched, by side */
    uint64_t spilled_bytes;
    uint64_t splits;          /* partitions that did not fit, and were split again */
    uint64_t blocks;          /* blocks in which keys too large for memory were joined */
    heavy_key heaviest;       /* the one that made most pairs */
    sample unmatched_keys[2]; /* without nulls: a probe side's by row, and a build side's by distinct key */
    sample matched_keys;      /* by distinct key; both sides have them all */

    /* The right keys that matched, and that repeat. */
    bytes most_repeated; /* where the right side was built; cut at SAMPLE_KEY_BYTES */
    uint64_t most_repeats;
    sample right_repeats; /* where it probed: each row but the first of its key */
} join_tally;

typedef struct {
    table_tally *tables;
    size_t table_count;
    join_tally *joins;
    size_t join_count;
    uint64_t sort_spilled_bytes, sort_splits;
    uint64_t *changes; /* the pairs of a diff that differ in each column; none before the first pair */
    size_t change_count;
} tally;

/* `sample_bytes` bounds all the samples together. */
void tally_init(tally *counts, size_t table_count, size_t sample_bytes);
/* `from` has as many tables. The probe rows of one heavy key add up; of two keys, the heavier stays. */
void tally_add(tally *into, const tally *from);
void tally_note_repeated(join_tally *counts, span key, uint64_t rows);
void tally_reserve_changes(tally *counts, size_t columns);
table_tally tally_all_tables(const tally *counts);
/* Sets a tally with no samples back to zero, where it lies. */
void tally_clear(tally *counts);
void tally_free(tally *counts);

static inline uint64_t heavy_key_pairs(const heavy_key *heavy)
{
    return heavy->rows[SIDE_LEFT] * heavy->rows[SIDE_RIGHT];
}

typedef struct {
    uint64_t added, removed, changed, same;
} diff_counts;

static inline diff_counts tally_diff(const tally *counts)
{
    const join_tally *join = &counts->joins[0];
    uint64_t added = join->unmatched[SIDE_RIGHT], removed = join->unmatched[SIDE_LEFT];
    uint64_t changed = join->rows_out - added - removed;
    return (diff_counts){added, removed, changed, join->matched[SIDE_LEFT] - changed};
}

static inline uint64_t tally_changes(const tally *counts, size_t column)
{
    return column < counts->change_count ? counts->changes[column] : 0;
}
