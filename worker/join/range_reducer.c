/* A build side that does not fit is split into ranges of its first value, and each range is joined alone.
 *
 * Only --pick first or last cannot always tell from the range_map which range has its row. Then there is an
 * election: each probe in doubt goes as a ballot to all its ranges, and each of those votes for its best row.
 */
#include "worker/join/range_reducer.h"

#include "worker/join/comparer.h"

#include <stdlib.h>

enum { SAMPLED_VALUES = 4096, SAMPLED_BYTES = 128 * KIB, MOST_DEPTH = 200 };

typedef struct election election;

typedef struct {
    joiner *self;
    stored_partition builds, probes;
    unsigned depth;
    election *voting; /* if it is set, the probes are ballots */
} task;

/* One task's ranges. */
typedef struct {
    const task *work;
    range_census census;
    splitters *bounds;
    uint64_t dealt;
    range_map *map;
    ordinal_head *sent;
    store *builds;
    batcher out;
    election *held; /* NULL unless the map cannot settle a pick */
} splitting;

typedef struct {
    uint64_t ticket, precedence, range;
} vote;

/* A probe's ticket is its place among those stored. Votes are stored by ticket, in parts that fit in memory.
 */
struct election {
    uint64_t next_ticket, part_tickets;
    size_t range; /* that is voting */
    batcher out;
    store *votes;
    vote *winners; /* of the part that `next_ticket` is in */
    group made;
};

static side build_side(const task *work)
{
    return work->self->shared->plan->build;
}

static bool visit(const task *work, side which, partition_visitor *visitor, void *context)
{
    stored_partition stored = which == build_side(work) ? work->builds : work->probes;
    return partition_visit(work->self->context, store_open(stored.records, stored.part),
                           joiner_width(work->self, which), visitor, context);
}

static store *begin_store(const task *work, batcher *out, size_t parts, side which)
{
    join_state *shared = work->self->shared;
    return partition_begin_split(work->self->context, out, parts, which, shared->pool,
                                 &shared->spilled_bytes);
}

typedef struct {
    const task *work;
    hash_table table;
} indexed_range;

static bool probe_group(stage_context *context, group *records, void *visitor)
{
    (void)context;
    indexed_range *range = visitor;
    uint16_t picks[GROUP_ROWS];
    selection copies, others;
    group_split_nulls(records, picks, &copies, &others);
    return comparer_probe_ranges(range->work->self, &range->table, NULL, others, false) &&
           comparer_probe_ranges(range->work->self, &range->table, NULL, copies, true);
}

static bool vote_on_group(stage_context *context, group *ballots, void *visitor)
{
    (void)context;
    indexed_range *range = visitor;
    election *voting = range->work->voting;
    const match_rules *rules = &range->work->self->shared->rules;
    uint16_t rows[GROUP_ROWS], parts[GROUP_ROWS];
    const uint8_t *keys[GROUP_ROWS];
    vote votes[GROUP_ROWS + SLACK_BYTES / sizeof(vote) + 1];
    span fields[GROUP_ROWS];
    group cast = {comparer_list_picks(range->work->self, &range->table, group_all(ballots), rows, keys),
                  GROUP_ROWS, 1, .fields = fields};
    for (size_t i = 0; i < cast.count; i++) {
        votes[i] =
            (vote){load_u64(group_field(ballots, 0)[rows[i]].data),
                   match_precedence(rules, record_field_at(keys[i], rules->position_field)), voting->range};
        fields[i] = (span){(const uint8_t *)&votes[i], sizeof(vote)};
        parts[i] = (uint16_t)(votes[i].ticket / voting->part_tickets);
    }
    return batcher_add(&voting->out, group_all(&cast), parts);
}

static bool join_in_memory(const task *work)
{
    joiner *self = work->self;
    indexed_range range = {.work = work};
    uint64_t count = partition_size(work->builds).records;
    side build = build_side(work);
    span records;
    void *buckets;
    bool ok =
        partition_load(self->context, work->builds, hash_table_bucket_bytes(count), &records, &buckets) &&
        comparer_build(self, build, &range.table, records, count, buckets) &&
        visit(work, side_other(build), work->voting ? vote_on_group : probe_group, &range) &&
        (work->voting || comparer_tail(self, build, &range.table));
    hash_table_free(&range.table);
    return ok;
}

/* A sample of the first values. With two that differ, if there are any, a split is sure to divide them. */
typedef struct {
    const match_rules *rules;
    sample values;
    uint64_t gap;
    bytes one, other;
    bool has_open_end;
} value_survey;

static bool survey_group(stage_context *context, group *records, void *visitor)
{
    (void)context;
    value_survey *seen = visitor;
    const span *values = group_field(records, seen->rules->tests[0].build_field);
    for (size_t row = 0; !seen->other.size && row < records->count; row++) {
        seen->has_open_end |= !records->null[row] && !values[row].size;
        if (!records->null[row] && values[row].size && !span_equal(values[row], bytes_span(&seen->one)))
            bytes_append(seen->one.size ? &seen->other : &seen->one, values[row]);
    }
    for (size_t row = 0; sample_is_due(&seen->gap, &row, records->count); row++)
        if (!records->null[row] && values[row].size)
            seen->gap = sample_add(&seen->values, values[row]);
    return true;
}

static bool choose_bounds(splitting *split)
{
    const task *work = split->work;
    value_survey seen = {split->census.rules,
                         .values = {.max_count = SAMPLED_VALUES, .max_bytes = SAMPLED_BYTES}};
    bool ok = !seen.rules->count || visit(work, build_side(work), survey_group, &seen);
    if (ok && (seen.other.size || (seen.one.size && seen.has_open_end))) {
        span *values = NULL;
        size_t count = 0, cursor = 0;
        APPEND(values, count) = bytes_span(&seen.one);
        APPEND(values, count) = bytes_span(seen.other.size ? &seen.other : &seen.one);
        for (span value; sample_next(&seen.values, &cursor, &value);)
            APPEND(values, count) = value;
        split->bounds = splitters_new(values, count, split->census.count - 1);
        free(values);
    }
    sample_free(&seen.values);
    bytes_free(&seen.one);
    bytes_free(&seen.other);
    return ok;
}

static bool split_builds(stage_context *context, group *records, void *visitor)
{
    (void)context;
    splitting *split = visitor;
    uint16_t picks[GROUP_ROWS], ranges[GROUP_ROWS];
    selection nulls, others;
    group_split_nulls(records, picks, &nulls, &others);
    range_census_add(&split->census, split->bounds, others, &split->dealt, ranges);
    return probe_nulls(split->work->self, build_side(split->work), nulls) &&
           batcher_add(&split->out, others, ranges);
}

static bool split_probes(stage_context *context, group *records, void *visitor)
{
    (void)context;
    splitting *split = visitor;
    range_routes routes;
    range_routes_start(&routes, split->map, group_all(records), split->sent);
    bool ok = batcher_add(&split->out, routes.probes, routes.ranges);
    range_routes_flag_copies(records);
    while (ok && range_routes_next(&routes))
        ok = batcher_add(&split->out, routes.probes, routes.ranges);
    return ok;
}

/* A ballot is a probe with its ticket for a key, and with only its compared values. */
static bool split_ballots(stage_context *context, group *records, void *visitor)
{
    (void)context;
    splitting *split = visitor;
    const match_rules *rules = split->census.rules;
    uint64_t tickets[GROUP_ROWS + SLACK_BYTES / sizeof(uint64_t)];
    for (size_t field = 0; field < records->width; field++) {
        bool is_compared =
            field == rules->tests[0].probe_field || field == rules->tests[rules->count - 1].probe_field;
        for (size_t row = 0; !is_compared && row < records->count; row++)
            group_field(records, field)[row] =
                (span){(const uint8_t *)&tickets[row], field ? 0 : sizeof *tickets};
    }
    for (size_t row = 0; row < records->count; row++)
        tickets[row] = split->held->next_ticket++;
    range_routes routes;
    range_routes_start(&routes, split->map, group_all(records), split->sent);
    uint16_t homes[GROUP_ROWS];
    memcpy(homes, routes.ranges, sizeof homes);
    bool ok = true;
    for (bool is_first = true; ok && range_routes_next(&routes); is_first = false)
        ok = batcher_add(&split->out, routes.probes, routes.ranges) &&
             (!is_first || batcher_add(&split->out, routes.probes, homes));
    return ok;
}

static bool count_votes(stage_context *context, election *held)
{
    partition_reader reader =
        partition_open(context, store_open(held->votes, held->next_ticket / held->part_tickets), 0);
    memset(held->winners, 0xff, held->part_tickets * sizeof(vote));
    group_prepare(&held->made, 1);
    bool ok = true;
    while ((ok = partition_next(context, &reader, &held->made)) && held->made.count) {
        for (size_t i = 0; i < held->made.count; i++) {
            vote cast;
            memcpy(&cast, held->made.fields[i].data, sizeof cast);
            vote *winner = &held->winners[cast.ticket % held->part_tickets];
            *winner = cast.precedence <= winner->precedence ? cast : *winner;
        }
    }
    partition_close(&reader);
    return ok;
}

static bool split_by_votes(stage_context *context, group *records, void *visitor)
{
    splitting *split = visitor;
    election *held = split->held;
    range_routes routes;
    range_routes_start(&routes, split->map, group_all(records), split->sent);
    for (size_t row = 0; row < records->count; row++, held->next_ticket++) {
        size_t place = held->next_ticket % held->part_tickets;
        if (!place && !count_votes(context, held))
            return false;
        if (held->winners[place].ticket == held->next_ticket)
            routes.ranges[row] = (uint16_t)held->winners[place].range;
    }
    return batcher_add(&split->out, routes.probes, routes.ranges);
}

static bool join_task(const task *work);

/* Stores the probes as `route` divides them, and does each range. */
static bool join_ranges(splitting *split, partition_visitor *route, election *voting)
{
    const task *work = split->work;
    side which = side_other(build_side(work));
    task part = {work->self, work->builds, .depth = work->depth + 1, .voting = voting};
    part.builds.records = split->builds;
    part.probes.records = begin_store(work, &split->out, split->census.count, which);
    bool ok = partition_end_split(&split->out, visit(work, which, route, split));
    for (size_t range = 0; ok && range < split->census.count; range++) {
        part.builds.part = part.probes.part = range;
        if (voting && voting == split->held)
            voting->range = range;
        ok = join_task(&part);
    }
    store_free(part.probes.records);
    return ok;
}

static bool elect_and_join(splitting *split)
{
    const task *work = split->work;
    stage_context *context = work->self->context;
    uint64_t tickets = partition_size(work->probes).records;
    election held = {.part_tickets = size_clamp(context->limits->table_bytes / sizeof(vote),
                                                tickets / MAX_PARTITIONS + 1, tickets + 1)};
    split->held = &held;
    held.votes = begin_store(work, &held.out, tickets / held.part_tickets + 1, SIDE_LEFT);
    bool ok = partition_end_split(&held.out, join_ranges(split, split_ballots, &held));
    /* The winners are wanted only until the probes are split, and no range is loaded before that. */
    const buffer *room = ok ? stage_table(context, held.part_tickets * sizeof(vote)) : NULL;
    held.winners = room ? (vote *)room->data : NULL;
    held.next_ticket = 0;
    ok = room && join_ranges(split, split_by_votes, NULL);
    split->held = NULL;
    store_free(held.votes);
    group_free(&held.made);
    return ok;
}

static bool split_and_join(const task *work)
{
    joiner *self = work->self;
    size_t ranges = partition_split_parts(self->context, work->builds) + 1;
    splitting split = {
        work, {&self->shared->rules, .count = ranges}, .sent = allocate(ranges, sizeof(ordinal_head))};
    joiner_counts(self)->splits++;
    bool ok = choose_bounds(&split);
    split.builds = begin_store(work, &split.out, ranges, build_side(work));
    ok = partition_end_split(&split.out, ok && visit(work, build_side(work), split_builds, &split));
    split.map = range_map_new(&split.census);
    range_census_free(&split.census);
    splitters_free(split.bounds);
    if (ok)
        ok = self->shared->rules.picks_by_place && !work->voting
                 ? elect_and_join(&split)
                 : join_ranges(&split, split_probes, work->voting);
    range_map_free(split.map);
    store_free(split.builds);
    free(split.sent);
    return ok;
}

static bool join_task(const task *work)
{
    stage_context *context = work->self->context;
    if (!partition_size(work->probes).records && (work->voting || !partition_size(work->builds).records))
        return true;
    if (partition_fits(context, work->builds))
        return join_in_memory(work);
    return work->depth < MOST_DEPTH ? split_and_join(work)
                                    : fail_damaged(&context->why, "compared values have no order");
}

bool range_reducer_join(joiner *self, const stored_partition sides[2])
{
    side build = self->shared->plan->build;
    return join_task(&(task){self, sides[build], .probes = sides[side_other(build)]});
}
