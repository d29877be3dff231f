/* The state of the join stage: what a worker's threads share of one join, and what each has of its own. */
#pragma once

#include "worker/join/key_filter.h"
#include "worker/join/key_stats.h"
#include "worker/join/replica.h"
#include "worker/join/results.h"

typedef struct {
    size_t index;
    const join_plan *plan;
    match_rules rules;
    shape_writer pair, matched[2], unmatched[2];
    replica copies; /* zeroed until the build side is loaded */
    ranking ranks;
    key_filter filter;
    key_stats stats;
    store_pool *pool; /* for partitions that must be split */
    atomic_uint_least64_t spilled_bytes;

    splitters *bounds; /* NULL unless the partitions are ranges and there are several */
    pthread_mutex_t census_lock;
    range_census census;
} join_state;

/* `counts` takes the join's samples. */
void join_state_init(join_state *state, const job *plan, size_t index, store_pool *pool, join_tally *counts,
                     outbox *box);
void join_state_free(join_state *state);
/* False if it is malformed. */
bool join_state_add_census(join_state *state, span packed);

typedef struct {
    owner_sink owners; /* for records that must wait for their partition */
    record_sink results;
    line_sink unmatched;
} join_sinks;

typedef struct {
    stage_context *context;
    join_state *shared;
    join_sinks sinks;
    result_maker results;
    key_observer observer;
    group fetched; /* from the build side */
    range_census census;
    ordinal_head *sent; /* as range_routes_start() has it */
} joiner;

void joiner_init(joiner *self, stage_context *context, join_state *shared, join_sinks sinks);
/* At the end of each phase. */
void joiner_flush(joiner *self);
void joiner_free(joiner *self); /* it can still be used */

static inline join_tally *joiner_counts(const joiner *self)
{
    return &self->context->counts.joins[self->shared->index];
}

static inline size_t joiner_width(const joiner *self, side which)
{
    return job_record_fields(self->context->plan, self->shared->index, which);
}
