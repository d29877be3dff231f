/* Finds the build records that pass a join's conditions, in time that grows only with how many it gives.
 *
 * Each key's records are a run in the order of the first test, so those that pass it are the run's first.
 * Each also has its rank in the order of the second test, and a tree of least ranks skips those that fail
 * that. Later runs have lower ranks, so a search that goes back past its own run finds nothing more.
 *
 * The layout depends only on the records: workers name a record to each other by its entry. */
#pragma once

#include "common/base/buffer.h"
#include "worker/match/axis.h"
#include "worker/match/staircases.h"

/* Where a run's second values are close enough to a grid, as integers are, their places on it serve as ranks.
 * Those need no sorting, and a probe's limit no search. */
typedef struct {
    ordinal_head least;
    uint32_t shift, steps; /* the first step is for open ends */
} ruler;

typedef struct {
    axis_run entries;
    uint32_t least_rank;
    uint32_t ruler; /* from 1, or 0 for none */
} match_run;

typedef struct match_index {
    buffer *memory;
    axis orders[MAX_COMPARISONS]; /* in the first, an entry's note is the least rank up to it */
    uint32_t count;               /* of entries, of which those in no run come last */
    uint32_t run_rows;
    rank_tree ranks;
    ruler *rulers;
    uint32_t *reached; /* for a join with no pairs: the highest limit of a probe whose entries end here */
    staircases best;
    uint8_t *marks; /* by entry: it has matched */
} match_index;

/* Building: start, add the runs one by one, then the records that match nothing, then finish. */
typedef struct {
    match_index *index;
    const match_rules *rules;
    buffer *spare;
    uint32_t *staircase_words;
    uint32_t added, ruler_count;
    uint32_t free_ranks; /* those below this */
} index_builder;

/* False, with nothing to free, if there is no memory. */
bool match_index_start(index_builder *build, const match_rules *rules, const uint8_t *records, size_t count);
/* Both take the places of records' keys, the last record first. The run leaves out those that no pick can
 * take, which follow it. */
match_run match_index_add_run(index_builder *build, const uint32_t *places, uint32_t count);
match_index *match_index_finish(index_builder *build, const uint32_t *null_places, uint32_t null_count);
void match_index_free(match_index *index); /* takes NULL */

/* Probe i has the key of `runs[i]` in `indexes[i]`. */
typedef struct {
    const match_rules *rules;
    selection probes;
    match_index *indexes[GROUP_ROWS];
    match_run runs[GROUP_ROWS];
} match_probes;

typedef enum { FATE_MATCHED, FATE_NONE_PASSES, FATE_OUT_OF_REACH } match_fate;

typedef struct {
    uint8_t fates[GROUP_ROWS];
    uint32_t ends[GROUP_ROWS], limits[GROUP_ROWS]; /* what is left to give of each probe's matches */
    size_t next;
} match_result;

/* Threads may share the indexes. */
void match_index_find(const match_probes *asked, match_result *found);
/* Gives and marks up to GROUP_ROWS more pairs: a probe's row, and where its partner's key starts. */
size_t match_index_next_pairs(const match_probes *asked, match_result *found, uint16_t *rows,
                              const uint8_t **keys);
/* For a join with no pairs. The marks show only after match_index_settle(), once probing is over. */
void match_index_mark(const match_probes *asked, const match_result *found);
void match_index_settle(const match_index *index);
