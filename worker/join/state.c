#include "worker/join/state.h"

#include <stdlib.h>

void join_state_init(join_state *state, const job *plan, size_t index, store_pool *pool, join_tally *counts,
                     outbox *box)
{
    const join_plan *join = &plan->joins[index];
    *state = (join_state){index,
                          join,
                          match_rules_of(join),
                          .pool = pool,
                          .census_lock = PTHREAD_MUTEX_INITIALIZER,
                          .census = {&state->rules, join->partitions}};
    if (join_has_ranges(join) && join->partitions > 1)
        state->bounds = splitters_from_sample(&join->conditions.range_values, join->partitions - 1);
    shape_writer_init(&state->pair, &join->pair);
    for (int which = 0; which < 2; which++) {
        shape_writer_init(&state->matched[which], &join->matched[which]);
        shape_writer_init(&state->unmatched[which], &join->unmatched[which]);
    }
    key_stats_init(&state->stats, plan, index, counts, box);
}

void join_state_free(join_state *state)
{
    replica_free(&state->copies);
    key_filter_free(&state->filter);
    splitters_free(state->bounds);
    range_census_free(&state->census);
    shape_writer_free(&state->pair);
    for (int which = 0; which < 2; which++) {
        shape_writer_free(&state->matched[which]);
        shape_writer_free(&state->unmatched[which]);
    }
    key_stats_free(&state->stats);
}

bool join_state_add_census(join_state *state, span packed)
{
    pthread_mutex_lock(&state->census_lock);
    bool ok = range_census_merge(&state->census, packed);
    pthread_mutex_unlock(&state->census_lock);
    return ok;
}

void joiner_init(joiner *self, stage_context *context, join_state *shared, join_sinks sinks)
{
    *self = (joiner){context,
                     shared,
                     sinks,
                     {context, shared->index, sinks.results, &shared->ranks, .made.permit = &context->permit},
                     .observer = {.context = context, .shared = &shared->stats},
                     .census = {&shared->rules, shared->plan->partitions}};
}

void joiner_flush(joiner *self)
{
    if (!self->census.extents)
        return;
    buffer *packed = range_census_pack(&self->census);
    join_state_add_census(self->shared, buffer_span(packed));
    buffer_release(packed);
    range_census_free(&self->census);
}

void joiner_free(joiner *self)
{
    joiner_flush(self);
    free(self->sent);
    self->sent = NULL;
    results_free(&self->results);
    group_free(&self->fetched);
}
