#include "worker/run/arrivals.h"

#include "worker/join/range_router.h"

static bool batch_is_expected(const run_state *run, const peer_message *batch)
{
    phase step = run->step;
    if (batch->join >= run->plan->join_count)
        return batch->join == run->plan->join_count && step.kind == PHASE_SPREAD;
    if (batch->which == run->plan->joins[batch->join].build)
        return step.kind == PHASE_LOAD && step.join == batch->join;
    return batch->join >= run_join_finished_next(run);
}

/* Of a partition that is not replicated, workers hold only the filter. */
static bool put_shared(const join_state *join, const peer_message *from, span payload)
{
    return replica_put_records(&join->copies, from->partition, from->offset, payload) ||
           key_filter_put(&join->filter, from->partition, from->offset, payload);
}

bool arrivals_take(run_state *run, const message *arrival, failure *why)
{
    const peer_message *from = &arrival->peer;
    span payload = buffer_span(arrival->payload);
    if (arrival->kind == MESSAGE_REPLICA)
        return (run->step.kind == PHASE_SHARE && put_shared(&run->joins[run->step.join], from, payload)) ||
               fail_damaged(why, "a replica's records have no place here");
    if (arrival->kind == MESSAGE_CENSUS)
        return (run->step.kind == PHASE_LOAD &&
                range_router_take_census(&run->joins[run->step.join], payload)) ||
               fail_damaged(why, "a census of ranges has no place here");
    if (arrival->kind == MESSAGE_MARKS) {
        size_t join = run_join_finished_next(run);
        return (join < run->plan->join_count &&
                replica_put_marks(&run->joins[join].copies, from->partition, from->offset, payload)) ||
               fail_damaged(why, "a replica's marks have no place here");
    }
    return batch_is_expected(run, from)
               ? exchange_receive(&run->exchanges[from->join], from->which, payload, why)
               : fail_damaged(why, "a batch is for a join that takes none in this phase");
}
