/* Gathers, beside the join, what the master needs to explain it. Nothing here changes a row, but a word for
 * no value may end the job. */
#pragma once

#include "worker/join/table/hash_table.h"
#include "worker/stage/context.h"
#include "worker/stage/outbox.h"

/* One join's, which a worker's threads share. */
typedef struct {
    size_t join;
    outbox *box;
    bytes null_word_keys[NULL_WORD_COUNT];
    uint64_t null_word_hashes[NULL_WORD_COUNT];
    atomic_bool has_null_word;                                /* some build side holds one of null_words */
    atomic_uint_least64_t null_word_repeats[NULL_WORD_COUNT]; /* as in the tally, over all threads */
    pthread_mutex_t lock;
    join_tally *counts; /* for its samples and its heaviest key */
} key_stats;

void key_stats_init(key_stats *stats, const job *plan, size_t join, join_tally *counts, outbox *box);
void key_stats_free(key_stats *stats);

/* One thread's. Zeroed but for the first two members, it is ready. */
typedef struct {
    stage_context *context;
    key_stats *shared;
    uint64_t matched_gap, unmatched_gaps[2], repeat_gap; /* keys until the next is sampled */
    uint64_t heaviest_pairs, most_repeats;
} key_observer;

/* Samples among `count` keys of one side that share a fate. Only those that are taken are asked for. */
typedef span key_source(const void *context, size_t index);
span selected_key(const void *context, size_t index); /* one, for a selection */
void observe_keys(key_observer *self, side which, bool matched, size_t count, key_source *key_at,
                  const void *context);
void observe_table(key_observer *self, const hash_table *table);
/* False if one multiplies rows. */
bool observe_null_words(key_observer *self, const group *probes, const probe_result *found, bool is_repeat);
/* Under conditions a key's rows do not all pair, so these count what does: rows that matched, and pairs. */
void observe_null_word_rows(key_observer *self, side which, size_t count, key_source *key_at,
                            const void *context);
/* `so_far` counts by word, from zero for each group of probes, none of which has met over `most_build_rows`.
 * False once those alone are sure to multiply. */
bool observe_null_word_pairs(key_observer *self, selection paired, uint64_t most_build_rows,
                             uint64_t *so_far);
static inline bool observer_has_null_word(const key_observer *self)
{
    return atomic_load_explicit(&self->shared->has_null_word, memory_order_relaxed);
}
void observe_hits(key_observer *self, side build, const group *probes, const probe_result *found);
/* Call it once for each probe record, to learn which right key repeats most. */
void observe_repeats(key_observer *self, side build, const group *probes, const probe_result *found);
/* A key that this many rows of each side are known to have. */
void observe_heavy_key(key_observer *self, side build, span key, uint64_t build_rows, uint64_t probe_rows);
