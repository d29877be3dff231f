#include "master/plan/placement.h"

#include "common/key/key_hash.h"
#include "master/plan/key_profile.h"

#include <math.h>
#include <stdlib.h>

/* A partition of about this cost is joined or sorted inside one core's cache. */
#define CACHED_BYTES ((double)MIB)
/* No worker minds copies of this much, and so small a job is not worth dividing. */
#define ROW_GROUP_COST_BYTES ((double)(12 * MIB))
#define TRIFLING_BYTES ((double)(64 * KIB))
/* A partition's probe side is one unit of output, which the collector may have to hold. */
#define UNIT_BYTES ((double)(8 * MIB))
enum { HOT_SAMPLE_ROWS = 32, SLICE_BYTES = 2048 };

typedef struct {
    key_profile keys;
    double bytes, cost; /* infinite for a pipe */
} side_estimate;

/* Each row of JSON output has all names, which its table may have once, or in few of its lines. */
static double label_bytes(const job *plan, const table_plan *input)
{
    size_t size = 0;
    for (size_t i = 0; plan->output.format.kind == FORMAT_JSONL && i < input->slot_count; i++)
        for (size_t k = 0; input->slots[i].kind == SLOT_TEXT && k < input->slots[i].count; k++)
            size += plan->output.format.described[input->slots[i].output + k].label.size + strlen("null,");
    return (double)size;
}

static side_estimate estimate_side(const placement *where, const job *plan, table *const *tables, size_t join,
                                   side which, key_profile keys)
{
    size_t own = which == SIDE_RIGHT ? join + 1 : 0;
    side_estimate side = {.keys = keys};
    side.bytes = plan->tables[own].format.kind == FORMAT_TAGGED ? side.keys.bytes
                                                                : (double)tables[own]->estimated_bytes;
    side.bytes = fmax(side.bytes, side.keys.rows * label_bytes(plan, &plan->tables[own]));
    /* A side with no slots keeps only its keys. */
    double kept = plan->tables[own].slot_count ? side.bytes : fmin(side.bytes, 16 * side.keys.rows);
    side.cost = kept + side.keys.rows * (double)grant_join_cost(&plan->joins[join], (part_size){8, 1});
    if (!tables[own]->is_sized)
        side.bytes = side.cost = INFINITY;
    if (join && which == SIDE_LEFT)
        side.bytes = where->joins[0].probe_bytes * where->fan_out;
    return side;
}

static bool is_hot(const placement *where, double share)
{
    return where->room.lanes > 1 && share > 0.25 / (double)where->room.lanes;
}

static side choose_build(const placement *where, const join_plan *join, const side_estimate sides[2])
{
    /* A pick is among the right's rows, and the summary of one comparison is about the left's. */
    if (join->conditions.pick != PICK_ALL || join->conditions.count == 1)
        return SIDE_RIGHT;
    /* Building a side is what checks that its keys are unique. */
    if (join->unique[SIDE_LEFT] != join->unique[SIDE_RIGHT])
        return join->unique[SIDE_LEFT] ? SIDE_LEFT : SIDE_RIGHT;
    side smaller = sides[SIDE_LEFT].cost * 1.2 < sides[SIDE_RIGHT].cost ? SIDE_LEFT : SIDE_RIGHT;
    const side_estimate *small = &sides[smaller], *large = &sides[side_other(smaller)];
    /* The rows of a hot key can be spread out only on the probe side. */
    bool would_bunch = is_hot(where, small->keys.top.share) && !is_hot(where, large->keys.top.share) &&
                       small->cost > TRIFLING_BYTES && small->cost * 8 > large->cost;
    return would_bunch ? side_other(smaller) : smaller;
}

static uint32_t count_parts(const placement *where, double cost, double at_least)
{
    const grant *limits = &where->room.smallest;
    /* More parts make shorter slices of each batch. That is worth it only to avoid splitting them again. */
    double fitting =
        fmin(cost / (0.7 * (double)limits->table_bytes), (double)limits->batch_bytes * 16 / SLICE_BYTES);
    double cached = fmin(fmax(cost / CACHED_BYTES, at_least), (double)limits->batch_bytes / SLICE_BYTES);
    double wanted = fmax(fmax(isinf(cost) ? 0 : fitting, cached), 8 * (double)where->room.lanes);
    return (uint32_t)fmin(ceil(wanted), MAX_PARTITIONS);
}

/* Each partition costs messages in several phases, which is most of the work for a small side. */
static bool is_not_worth_dividing(const placement *where, const job *plan, const join_plan *join,
                                  const side_estimate sides[2])
{
    const side_estimate *build = &sides[join->build], *probe = &sides[side_other(join->build)];
    bool is_sure_to_broadcast =
        !join->unique[side_other(join->build)] &&
        build->cost * (double)plan->join_count < fmin(CACHED_BYTES, (double)where->replica_bytes / 4) &&
        build->bytes * 2 * (double)where->room.workers < probe->bytes;
    return where->preference != PLAN_REPARTITION &&
           (is_sure_to_broadcast || fmax(build->bytes, probe->bytes) < TRIFLING_BYTES);
}

static uint32_t count_partitions(const placement *where, const job *plan, const join_plan *join,
                                 const side_estimate sides[2])
{
    const side_estimate *build = &sides[join->build], *probe = &sides[side_other(join->build)];
    if (join_is_cross(join) || is_not_worth_dividing(where, plan, join, sides))
        return 1;
    bool may_shuffle = where->preference == PLAN_REPARTITION || build->cost > CACHED_BYTES;
    uint32_t wanted = count_parts(where, build->cost, may_shuffle ? probe->bytes / UNIT_BYTES : 0),
             partitions = 1;
    while (partitions < wanted)
        partitions *= 2;
    return partitions;
}

static void choose_ranges(const placement *where, job *plan, table *const *tables, size_t index,
                          const side_estimate sides[2])
{
    /* Sending a probe to its range takes about this much of the time to index a record. */
    const double routing_cost = 0.1;
    join_plan *join = &plan->joins[index];
    const side_estimate *build = &sides[join->build], *probe = &sides[side_other(join->build)];
    bool is_quicker_whole =
        where->preference != PLAN_REPARTITION && build->keys.rows > 0 &&
        build->cost * (double)plan->join_count < (double)where->replica_bytes / 2 &&
        build->keys.rows * (double)(where->room.lanes - 1) < probe->keys.rows * routing_cost;
    /* No range can tell alone which row is the first or last to match. */
    if (join->partitions > 1 && !is_quicker_whole && !conditions_pick_by_place(&join->conditions))
        join->conditions.range_values =
            kinds_sample_ordinals(plan, tables, index + (join->build == SIDE_RIGHT),
                                  join->conditions.comparisons[0].fields[join->build]);
    join->partitions =
        join->conditions.range_values.count ? (uint32_t)size_min(join->partitions, MAX_VALUE_RANGES) : 1;
}

static bytes find_hot_partitions(const placement *where, const join_plan *join, const key_profile *probes)
{
    bytes hot = {0};
    memset(bytes_reserve(&hot, join->partitions), !join->key_parts && join->partitions == 1,
           join->partitions);
    bytes_grew(&hot, join->partitions);
    for (size_t i = 0; join->key_parts && i < probes->common_count; i++)
        if (probes->common[i].rows >= HOT_SAMPLE_ROWS && is_hot(where, probes->common[i].share))
            hot.data[hash_partition(probes->common[i].hash, join->partitions)] = true;
    return hot;
}

void placement_init(placement *where, job *plan, table *const *tables, const plan_notes *notes,
                    plan_preference preference, capacity room)
{
    *where = (placement){room, preference, room.smallest.replica_bytes, .fan_out = 1};
    for (size_t i = 0; i < plan->join_count; i++) {
        join_plan *join = &plan->joins[i];
        const key_origin whole_tables[2] = {{true, 0, NULL}, {true, i + 1, NULL}};
        key_profile keys[2] = {0};
        key_profiles_take(plan, tables, join->key_parts ? notes->joins[i].origins : whole_tables,
                          join->key_parts, keys);
        side_estimate sides[2] = {estimate_side(where, plan, tables, i, SIDE_LEFT, keys[SIDE_LEFT]),
                                  estimate_side(where, plan, tables, i, SIDE_RIGHT, keys[SIDE_RIGHT])};
        join->build = i ? SIDE_RIGHT : choose_build(where, join, sides);
        join->partitions = count_partitions(where, plan, join, sides);
        if (join_has_ranges(join))
            choose_ranges(where, plan, tables, i, sides);
        const key_profile *builds = &sides[join->build].keys, *probes = &sides[side_other(join->build)].keys;
        where->joins[i].probe_bytes = sides[side_other(join->build)].bytes;
        where->joins[i].replicated = find_hot_partitions(where, join, probes);
        if (room.workers > 1 && join->key_parts && join->partitions > 1)
            where->joins[i].poll = filter_poll_new(probes->hashes, probes->hash_count);
        double paired = join->key_parts ? builds->top.share * probes->share_of_other_top : 1;
        if (join->pair.field_count && !conditions_exist(&join->conditions))
            where->fan_out *= fmax(1, builds->rows * paired);
        key_profile_free(&sides[SIDE_LEFT].keys);
        key_profile_free(&sides[SIDE_RIGHT].keys);
    }
}

void placement_free(placement *where)
{
    for (size_t i = 0; i < COUNT_OF(where->joins); i++) {
        bytes_free(&where->joins[i].replicated);
        free(where->joins[i].sizes);
        filter_poll_free(&where->joins[i].poll);
    }
}

static bool should_broadcast(const placement *where, const join_plan *join, const join_placement *chosen)
{
    uint64_t cost = 0, size = 0;
    for (size_t i = 0; i < join->partitions; i++) {
        if (grant_cost(chosen->sizes[i]) > GRANT_MAX_TABLE_BYTES)
            return false;
        cost += grant_join_cost(join, chosen->sizes[i]);
        size += chosen->sizes[i].bytes;
    }
    /* A broadcast sends the build side to all but one worker, and a shuffle all but one share of the other.
     */
    bool is_cheaper = where->room.workers == 1 || (double)size < TRIFLING_BYTES ||
                      (double)(size * where->room.workers) <= chosen->probe_bytes;
    return cost <= where->replica_bytes && (join_is_cross(join) || where->preference == PLAN_BROADCAST ||
                                            (where->preference == PLAN_AUTO && is_cheaper));
}

static void choose_filter(placement *where, const join_plan *join, join_placement *chosen)
{
    /* Later joins may have better use for the room. */
    filter_terms terms = {where->room.workers, join->partitions, 0, where->replica_bytes / 2,
                          chosen->probe_bytes};
    for (size_t i = 0; i < join->partitions; i++)
        terms.build_records += chosen->sizes[i].records;
    chosen->filter_words = filter_choose_words(&chosen->poll, terms);
    uint64_t size = (uint64_t)chosen->filter_words * join->partitions * sizeof(uint64_t);
    chosen->filter_words = size <= where->replica_bytes ? chosen->filter_words : 0;
    where->replica_bytes -= chosen->filter_words ? size : 0;
}

void placement_replicate(placement *where, const job *plan, size_t index, const part_size *sizes)
{
    const join_plan *join = &plan->joins[index];
    join_placement *chosen = &where->joins[index];
    if (chosen->sizes)
        return;
    chosen->sizes =
        memcpy(allocate(join->partitions, sizeof *sizes), sizes, join->partitions * sizeof *sizes);
    /* Repeats on the probe side can be seen only where all of a key's rows meet. */
    bool may_spread = !join->unique[side_other(join->build)];
    chosen->is_broadcast = may_spread && should_broadcast(where, join, chosen);
    for (size_t i = 0; i < join->partitions; i++) {
        uint64_t cost = grant_join_cost(join, sizes[i]);
        bool is_hot = may_spread && !chosen->is_broadcast && chosen->replicated.data[i] &&
                      cost <= size_min(where->replica_bytes, GRANT_MAX_TABLE_BYTES);
        chosen->replicated.data[i] = chosen->is_broadcast || is_hot;
        chosen->hot_partitions += is_hot;
        where->replica_bytes -= chosen->replicated.data[i] ? cost : 0;
    }
    if (may_spread && !chosen->is_broadcast)
        choose_filter(where, join, chosen);
    filter_poll_free(&chosen->poll);
}

uint32_t placement_ranges(const placement *where, part_size rows)
{
    double cost = (double)grant_cost(rows);
    /* Each range of an output that stores columns is a row group. */
    const grant *limits = &where->room.smallest;
    double groups = ceil(cost / fmin(ROW_GROUP_COST_BYTES, 0.7 * (double)limits->table_bytes));
    if (limits->gather_bytes && cost >= TRIFLING_BYTES)
        return (uint32_t)fmin(fmax(groups, (double)where->room.lanes), count_parts(where, cost, 0));
    return cost < TRIFLING_BYTES ? (uint32_t)where->room.workers : count_parts(where, cost, 0);
}

uint32_t placement_rank_bins(const placement *where, const job *plan)
{
    const double least_probe_ratio = 2, cost_of_a_probe_byte = 3;
    const join_placement *first = &where->joins[0];
    double build_bytes = 0;
    for (size_t i = 0; i < plan->joins[0].partitions; i++)
        build_bytes += (double)first->sizes[i].bytes;
    return first->probe_bytes < fmax(least_probe_ratio * build_bytes, TRIFLING_BYTES)
               ? 0
               : count_parts(where, first->probe_bytes * where->fan_out * cost_of_a_probe_byte, 0);
}
