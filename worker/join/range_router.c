#include "worker/join/range_router.h"

#include "worker/join/comparer.h"

static bool send_to_owners(joiner *self, side which, selection records, const uint16_t *ranges)
{
    return self->sinks.owners.take(self->sinks.owners.stage, which, records, ranges);
}

static bool send_builds(joiner *self, side which, const group *records, selection taken)
{
    uint16_t picks[GROUP_ROWS], ranges[GROUP_ROWS] = {0};
    selection nulls, others;
    group_split_nulls(records, picks, &nulls, &others);
    if (self->shared->bounds)
        range_census_add(&self->census, self->shared->bounds, others, NULL, ranges);
    for (size_t i = 0; i < nulls.count; i++)
        ranges[nulls.picks[i]] = (uint16_t)(self->context->unit % self->census.count);
    return send_to_owners(self, which, taken, ranges);
}

static bool probe_or_send(joiner *self, side which, selection records, const uint16_t *ranges,
                          bool are_copies)
{
    const replica *copies = &self->shared->copies;
    if (copies->is_whole)
        return comparer_probe_ranges(self, copies->tables, ranges, records, are_copies);
    uint16_t here[GROUP_ROWS], away[GROUP_ROWS];
    size_t here_count = 0, away_count = 0;
    for (size_t i = 0; i < records.count; i++) {
        uint16_t row = here[here_count] = away[away_count] = records.picks[i];
        bool is_here = copies->parts[ranges[row]].is_replicated;
        here_count += is_here;
        away_count += !is_here;
    }
    return comparer_probe_ranges(self, copies->tables, ranges, (selection){records.records, here, here_count},
                                 are_copies) &&
           send_to_owners(self, which, (selection){records.records, away, away_count}, ranges);
}

static bool send_probes(joiner *self, side which, group *records, selection taken)
{
    if (!self->sent)
        self->sent = allocate(self->census.count, sizeof *self->sent);
    range_routes routes;
    range_routes_start(&routes, self->shared->copies.ranges, taken, self->sent);
    bool ok = probe_or_send(self, which, routes.probes, routes.ranges, false);
    range_routes_flag_copies(records);
    while (ok && range_routes_next(&routes))
        ok = probe_or_send(self, which, routes.probes, routes.ranges, true);
    return ok;
}

bool range_router_take(joiner *self, side which, group *records, selection taken)
{
    static const uint16_t first_range[GROUP_ROWS];
    if (which == self->shared->plan->build)
        return send_builds(self, which, records, taken);
    return self->shared->bounds ? send_probes(self, which, records, taken)
                                : probe_or_send(self, which, taken, first_range, false);
}

bool range_router_send_census(join_state *state, replica_holders all)
{
    pthread_mutex_lock(&state->census_lock);
    buffer *packed = range_census_pack(&state->census);
    pthread_mutex_unlock(&state->census_lock);
    bool ok = true;
    for (size_t step = 1; ok && packed->size && step < all.members; step++)
        ok = outbox_send(all.box, (all.member + step) % all.members,
                         (message){.kind = MESSAGE_CENSUS, .payload = buffer_copy(buffer_span(packed))});
    buffer_release(packed);
    return ok;
}

bool range_router_take_census(join_state *state, span packed)
{
    return state->bounds && join_state_add_census(state, packed);
}

void range_router_draw_map(join_state *state)
{
    if (state->bounds)
        state->copies.ranges = range_map_new(&state->census);
    range_census_free(&state->census);
}
