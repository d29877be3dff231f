#include "worker/join/state.h"

void join_state_init(join_state *state, const job *plan, size_t index, store_pool *pool, join_tally *counts,
                     outbox *box)
{
    const join_plan *join = &plan->joins[index];
    *state = (join_state){index, join, matcher_for(join), .pool = pool};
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
    shape_writer_free(&state->pair);
    for (int which = 0; which < 2; which++) {
        shape_writer_free(&state->matched[which]);
        shape_writer_free(&state->unmatched[which]);
    }
    key_stats_free(&state->stats);
}

void joiner_init(joiner *self, stage_context *context, join_state *shared, join_sinks sinks)
{
    *self = (joiner){context,
                     shared,
                     sinks,
                     {context, shared->index, sinks.results, .made.permit = &context->permit},
                     .observer = {.context = context, .shared = &shared->stats}};
}

void joiner_free(joiner *self)
{
    results_free(&self->results);
    group_free(&self->fetched);
}
