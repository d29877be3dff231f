/* What a run's threads share: each stage's part, and the phase that they are in. */
#pragma once

#include "proto/plan/phase.h"
#include "worker/join/state.h"
#include "worker/run/objects.h"
#include "worker/run/settings.h"
#include "worker/shuffle/shuffle.h"
#include "worker/sort/ranker.h"

typedef struct {
    const job *plan;
    const worker_settings *settings;
    grant limits;
    uint32_t epoch;
    size_t member, members;
    size_t first_phase;
    atomic_bool cancelled;
    pthread_mutex_t long_row_turn;
    outbox *box;
    store_pool *pool;
    run_objects *objects;
    tally counts; /* the samples; each lane has its own numbers */

    join_state *joins;
    exchange *exchanges; /* each join's, then the sort's */
    sort_state sorting;
    ranker ranking;

    /* These change only between phases. */
    size_t phases_begun;
    phase step;
    atomic_size_t next_claim; /* of the work that lanes share at a phase's end */
} run_state;

/* Borrows the message. Rings `bell` when the outbox has messages. */
void run_state_init(run_state *run, const message *start, size_t granted_bytes,
                    const worker_settings *settings, int bell);
void run_state_free(run_state *run);

static inline exchange *run_ranges(const run_state *run)
{
    return &run->exchanges[run->plan->join_count];
}

/* The join whose probing ends with this phase, or join_count. */
static inline size_t run_join_finished_next(const run_state *run)
{
    if (run->step.kind == PHASE_SCAN)
        return 0;
    return run->step.kind == PHASE_FINISH ? run->step.join + 1 : run->plan->join_count;
}
