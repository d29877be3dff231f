/* The smaller side of a partition is built, and the other streams past it.
 *
 * If it does not fit, both sides are split by further hash bits, and the commonest key gets a part to itself.
 * So each split is rid of at least one key, and a part that still cannot fit is known to hold just one. That
 * is joined block by block, and needs no flag for each row, since all its rows match or none does. */
#include "worker/join/reducer.h"

#include "worker/join/key_stats.h"
#include "worker/join/probe.h"
#include "worker/run/pipeline.h"
#include "worker/stage/partition.h"

typedef struct {
    size_t join;
    pile sides[2];
    unsigned depth;
    span only_key; /* if `data` is set, every record has this key */
} task;

static size_t width_of(const lane *self, const task *work, side which)
{
    return job_record_fields(self->run->plan, work->join, which);
}

static bool visit_side(lane *self, const task *work, side which, pile_visitor *visit, void *context)
{
    pile stored = work->sides[which];
    return pile_visit(self, store_open(stored.records, stored.part), width_of(self, work, which), visit,
                      context);
}

/* Hashes the records, is done with those whose keys are null, and selects the rest. */
static bool take_keyed(lane *self, size_t join, side which, group *records, uint16_t *picks, selection *keyed)
{
    selection nulls;
    group_hash(records, self->run->plan->seed);
    group_split_nulls(records, picks, &nulls, keyed);
    return probe_nulls(self, join, which, nulls);
}

static bool probe_group(lane *self, group *records, void *context)
{
    const probing *with = context;
    uint16_t picks[GROUP_ROWS];
    selection keyed;
    return take_keyed(self, with->join, side_other(with->build), records, picks, &keyed) &&
           probe_records(self, with, keyed);
}

static bool build_whole(lane *self, const task *work, side which, hash_table *table)
{
    uint64_t count = pile_size(work->sides[which]).records;
    span records;
    void *buckets;
    return pile_load(self, work->sides[which], hash_table_bucket_bytes(count), &records, &buckets) &&
           probe_build(self, work->join, which, table, records, count, buckets);
}

static bool join_in_memory(lane *self, const task *work, side build)
{
    hash_table table = {0};
    probing with = {work->join, build, &table, 1, false};
    side other = side_other(build);
    /* Building a side is what checks it for repeats. */
    bool ok = !self->run->plan->joins[work->join].unique[other] || build_whole(self, work, other, &table);
    hash_table_free(&table);
    ok = ok && build_whole(self, work, build, &table) && visit_side(self, work, other, probe_group, &with) &&
         probe_tail(self, work->join, build, &table);
    hash_table_free(&table);
    return ok;
}

static bool join_block(lane *self, const task *work, probing with, span block, uint64_t count)
{
    static const uint8_t first_entry = 1;
    hash_table table = {0};
    with.tables = &table;
    self->counts.joins[work->join].blocks++;
    bool ok = probe_build(self, work->join, with.build, &table, block, count,
                          lane_table(self, hash_table_bucket_bytes(count))->data);
    if (ok && (!with.is_repeat || self->run->joins[work->join].pair.field_count))
        ok = visit_side(self, work, side_other(with.build), probe_group, &with);
    else if (ok) /* there are no pairs to give, and the block's one key is known to match */
        for (size_t i = 0; i < table.bucket_count; i++)
            hash_table_add_marks(&table, i, (span){&first_entry, 1});
    ok = ok && probe_tail(self, work->join, with.build, &table);
    hash_table_free(&table);
    return ok;
}

/* The other side is no smaller, so it is not empty. */
static bool join_in_blocks(lane *self, const task *work, side build)
{
    size_t half = self->run->limits.table_bytes / 2;
    pile stored = work->sides[build];
    observe_heavy_key(self, work->join, build, work->only_key, pile_size(stored).records,
                      pile_size(work->sides[side_other(build)]).records);
    pile_reader reader = pile_open(self, store_open(stored.records, stored.part), half);
    probing with = {work->join, build, NULL, 1, false};
    bool ok = true;
    for (uint64_t count = 1; ok && count; with.is_repeat = true) {
        span block;
        group_prepare(&self->source, width_of(self, work, build));
        ok = pile_next_block(self, &reader, &self->source, half / grant_cost((part_size){0, 1}), &block,
                             &count) &&
             (!count || join_block(self, work, with, block, count));
    }
    pile_close(&reader);
    return ok;
}

typedef struct {
    const task *work;
    side which;
    size_t parts; /* besides the last, which is the common key's */
    bytes common_key;
    uint64_t common_hash;
    router out;
} splitting;

/* By a majority vote among the first records that have keys. A wrong guess costs only another split. */
static void choose_common_key(splitting *split, selection keyed)
{
    size_t leader = keyed.picks[0], lead = 0;
    for (size_t i = 0; i < keyed.count; i++) {
        leader = lead ? leader : keyed.picks[i];
        lead = keyed.records->hash[keyed.picks[i]] == keyed.records->hash[leader] ? lead + 1 : lead - 1;
    }
    split->common_key = bytes_copy(group_field(keyed.records, 0)[leader]);
    split->common_hash = keyed.records->hash[leader];
}

static bool split_group(lane *self, group *records, void *context)
{
    splitting *split = context;
    uint16_t picks[GROUP_ROWS], parts[GROUP_ROWS];
    selection keyed;
    if (!take_keyed(self, split->work->join, split->which, records, picks, &keyed))
        return false;
    if (keyed.count && !split->common_key.data)
        choose_common_key(split, keyed);
    uint64_t mixer = HASH_MIXER * (2 * split->work->depth + 1);
    for (size_t i = 0; i < keyed.count; i++) {
        uint64_t hash = records->hash[keyed.picks[i]];
        bool is_common = hash == split->common_hash &&
                         span_equal(group_field(records, 0)[keyed.picks[i]], bytes_span(&split->common_key));
        parts[keyed.picks[i]] =
            (uint16_t)(is_common ? split->parts : (hash * mixer >> 32) * split->parts >> 32);
    }
    return router_add(self, &split->out, keyed, parts);
}

static bool join_piles(lane *self, const task *work);

static bool split_and_join(lane *self, const task *work, side too_large)
{
    splitting split = {work, .parts = pile_split_parts(self, work->sides[too_large])};
    task part = {work->join, .depth = work->depth + 1};
    self->counts.joins[work->join].splits++;
    bool ok = true;
    for (int turn = 0; ok && turn < 2; turn++) {
        split.which = turn ? side_other(too_large) : too_large;
        part.sides[split.which].records = pile_begin_split(self, &split.out, split.parts + 1, split.which,
                                                           &self->run->joins[work->join].spilled_bytes);
        ok = pile_end_split(self, &split.out, visit_side(self, work, split.which, split_group, &split));
    }
    for (size_t i = 0; ok && i <= split.parts; i++) {
        part.sides[SIDE_LEFT].part = part.sides[SIDE_RIGHT].part = i;
        part.only_key = i == split.parts ? bytes_span(&split.common_key) : (span){0};
        ok = join_piles(self, &part);
    }
    store_free(part.sides[SIDE_LEFT].records);
    store_free(part.sides[SIDE_RIGHT].records);
    bytes_free(&split.common_key);
    return ok;
}

static bool join_piles(lane *self, const task *work)
{
    const join_plan *plan = &self->run->plan->joins[work->join];
    uint64_t left_cost = grant_cost(pile_size(work->sides[SIDE_LEFT]));
    uint64_t right_cost = grant_cost(pile_size(work->sides[SIDE_RIGHT]));
    if (!left_cost && !right_cost)
        return true;
    side build = left_cost < right_cost ? SIDE_LEFT : SIDE_RIGHT;
    for (int turn = 0; turn < 2; turn++) {
        side which = turn ? side_other(build) : build;
        if (work->only_key.data && plan->unique[which] && pile_size(work->sides[which]).records > 1)
            return probe_fail_repeated(self, work->join, which, work->only_key);
        bool is_built = which == build || plan->unique[which];
        if (!work->only_key.data && is_built && !pile_fits(self, work->sides[which]))
            return split_and_join(self, work, which);
    }
    return pile_fits(self, work->sides[build]) ? join_in_memory(self, work, build)
                                               : join_in_blocks(self, work, build);
}

bool reducer_finish_partition(lane *self, size_t partition)
{
    job_run *run = self->run;
    size_t join = run->step.join, place = partition_place(partition, run->members);
    run_join *state = &run->joins[join];
    if (state->copies.parts[partition].is_replicated)
        return probe_tail(self, join, run->plan->joins[join].build, &state->copies.tables[partition]);
    return join_piles(
        self, &(task){join, {{state->sides[SIDE_LEFT], place}, {state->sides[SIDE_RIGHT], place}}, 0, {0}});
}
