/* The smaller side of a partition is built, and the other streams past it.
 *
 * If it does not fit, both sides are split by further hash bits, and the commonest key gets a part to itself.
 * So each split is rid of at least one key, and a part that still cannot fit is known to hold just one. That
 * is joined block by block, and needs no flag for each row, since all its rows match or none does.
 * A join with conditions always builds the same side, and its matcher has its own way with one key. */
#include "worker/join/reducer.h"

#include "worker/join/matcher.h"

typedef struct {
    stored_partition sides[2];
    unsigned depth;
    span only_key; /* if `data` is set, every record has this key */
} task;

static bool visit_side(joiner *self, const task *work, side which, partition_visitor *visit, void *context)
{
    stored_partition stored = work->sides[which];
    return partition_visit(self->context, store_open(stored.records, stored.part), joiner_width(self, which),
                           visit, context);
}

/* Hashes the records, is done with those whose keys are null, and selects the rest. */
static bool take_keyed(joiner *self, side which, group *records, uint16_t *picks, selection *keyed)
{
    selection nulls;
    group_hash(records, self->context->plan->seed);
    group_split_nulls(records, picks, &nulls, keyed);
    return probe_nulls(self, which, nulls);
}

typedef struct {
    joiner *self;
    const probing *with;
} probe_pass;

static bool probe_group(stage_context *context, group *records, void *visitor)
{
    (void)context;
    const probe_pass *pass = visitor;
    uint16_t picks[GROUP_ROWS];
    selection keyed;
    return take_keyed(pass->self, side_other(pass->with->build), records, picks, &keyed) &&
           matcher_for(pass->self->shared->plan)->probe(pass->self, pass->with, keyed);
}

static bool build_whole(joiner *self, const task *work, side which, bool is_probed, hash_table *table)
{
    uint64_t count = partition_size(work->sides[which]).records;
    span records;
    void *buckets;
    return partition_load(self->context, work->sides[which], hash_table_bucket_bytes(count), &records,
                          &buckets) &&
           (is_probed ? matcher_for(self->shared->plan)->build : probe_build)(self, which, table, records,
                                                                              count, buckets);
}

/* Building a side is what checks it for repeats. */
static bool check_unique(joiner *self, const task *work, side which)
{
    hash_table table = {0};
    bool ok = build_whole(self, work, which, false, &table);
    hash_table_free(&table);
    return ok;
}

static bool join_in_memory(joiner *self, const task *work, side build)
{
    const join_plan *plan = self->shared->plan;
    side other = side_other(build);
    bool is_watched = plan->unique[other] && !conditions_exist(&plan->conditions);
    if (plan->unique[other] && !is_watched && !check_unique(self, work, other))
        return false;
    hash_table table = {0};
    repeat_watch watch =
        is_watched ? repeat_watch_new(partition_size(work->sides[other]).records) : (repeat_watch){0};
    probing with = {build, &table, 1, .watch = is_watched ? &watch : NULL};
    bool ok = build_whole(self, work, build, true, &table) &&
              visit_side(self, work, other, probe_group, &(probe_pass){self, &with}) &&
              matcher_for(plan)->tail(self, build, &table);
    hash_table_free(&table);
    return repeat_watch_finish(&watch) ? ok : ok && check_unique(self, work, other);
}

static bool join_block(joiner *self, const task *work, probing with, span block, uint64_t count)
{
    static const uint8_t first_entry = 1;
    hash_table table = {0};
    with.tables = &table;
    joiner_counts(self)->blocks++;
    const buffer *buckets = stage_table(self->context, hash_table_bucket_bytes(count));
    bool ok = buckets && probe_build(self, with.build, &table, block, count, buckets->data);
    if (ok && (!with.is_repeat || self->shared->pair.field_count))
        ok = visit_side(self, work, side_other(with.build), probe_group, &(probe_pass){self, &with});
    else if (ok) /* there are no pairs to give, and the block's one key is known to match */
        for (size_t i = 0; i < table.bucket_count; i++)
            hash_table_add_marks(&table, i, (span){&first_entry, 1});
    ok = ok && probe_tail(self, with.build, &table);
    hash_table_free(&table);
    return ok;
}

/* The other side is no smaller, so it is not empty. */
static bool join_in_blocks(joiner *self, const task *work, side build)
{
    size_t half = self->context->limits->table_bytes / 2;
    stored_partition stored = work->sides[build];
    observe_heavy_key(&self->observer, build, work->only_key, partition_size(stored).records,
                      partition_size(work->sides[side_other(build)]).records);
    partition_reader reader = partition_open(self->context, store_open(stored.records, stored.part), half);
    probing with = {build, .partitions = 1};
    bool ok = true;
    for (uint64_t count = 1; ok && count; with.is_repeat = true) {
        span block;
        group_prepare(&self->context->loaded, joiner_width(self, build));
        ok = partition_next_block(self->context, &reader, &self->context->loaded,
                                  half / grant_cost((part_size){0, 1}), &block, &count) &&
             (!count || join_block(self, work, with, block, count));
    }
    partition_close(&reader);
    return ok;
}

typedef struct {
    joiner *self;
    const task *work;
    side which;
    size_t parts; /* besides the last, which is the common key's */
    bytes common_key;
    uint64_t common_hash;
    batcher out;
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

static bool split_group(stage_context *context, group *records, void *visitor)
{
    (void)context;
    splitting *split = visitor;
    uint16_t picks[GROUP_ROWS], parts[GROUP_ROWS];
    selection keyed;
    if (!take_keyed(split->self, split->which, records, picks, &keyed))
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
    return batcher_add(&split->out, keyed, parts);
}

static bool join_sides(joiner *self, const task *work);

static bool split_and_join(joiner *self, const task *work, side too_large)
{
    splitting split = {self, work, .parts = partition_split_parts(self->context, work->sides[too_large])};
    task part = {{work->sides[SIDE_LEFT], work->sides[SIDE_RIGHT]}, .depth = work->depth + 1};
    part.sides[SIDE_LEFT].records = part.sides[SIDE_RIGHT].records = NULL;
    joiner_counts(self)->splits++;
    bool ok = true;
    for (int turn = 0; ok && turn < 2; turn++) {
        split.which = turn ? side_other(too_large) : too_large;
        part.sides[split.which].records =
            partition_begin_split(self->context, &split.out, split.parts + 1, split.which, self->shared->pool,
                                  &self->shared->spilled_bytes);
        ok = partition_end_split(&split.out, visit_side(self, work, split.which, split_group, &split));
    }
    for (size_t i = 0; ok && i <= split.parts; i++) {
        part.sides[SIDE_LEFT].part = part.sides[SIDE_RIGHT].part = i;
        part.only_key = i == split.parts ? bytes_span(&split.common_key) : (span){0};
        ok = join_sides(self, &part);
    }
    store_free(part.sides[SIDE_LEFT].records);
    store_free(part.sides[SIDE_RIGHT].records);
    bytes_free(&split.common_key);
    return ok;
}

typedef struct {
    bytes key;
    bool has_another;
} key_search;

static bool seek_another_key(stage_context *context, group *records, void *visitor)
{
    (void)context;
    key_search *search = visitor;
    const span *keys = group_field(records, 0);
    for (size_t row = 0; row < records->count; row++) {
        if (!records->null[row] && !search->key.data)
            search->key = bytes_copy(keys[row]);
        search->has_another |= !records->null[row] && !span_equal(keys[row], bytes_span(&search->key));
    }
    return !search->has_another;
}

/* Splitting by hash would write a lone key's records out again for nothing. */
static bool join_lone_key_or_split(joiner *self, const task *work, side too_large)
{
    key_search search = {0};
    bool is_lone = visit_side(self, work, too_large, seek_another_key, &search) &&
                   visit_side(self, work, side_other(too_large), seek_another_key, &search);
    task lone = *work;
    lone.only_key = bytes_span(&search.key);
    bool ok = is_lone && search.key.data
                  ? join_sides(self, &lone)
                  : (is_lone || search.has_another) && split_and_join(self, work, too_large);
    bytes_free(&search.key);
    return ok;
}

static bool join_sides(joiner *self, const task *work)
{
    const join_plan *plan = self->shared->plan;
    uint64_t left_cost = grant_cost(partition_size(work->sides[SIDE_LEFT]));
    uint64_t right_cost = grant_cost(partition_size(work->sides[SIDE_RIGHT]));
    if (!left_cost && !right_cost)
        return true;
    const matcher *match = matcher_for(plan);
    if (join_has_ranges(plan))
        return match->join_one_key(self, work->sides);
    side build = match->join_one_key ? plan->build : left_cost < right_cost ? SIDE_LEFT : SIDE_RIGHT;
    for (int turn = 0; turn < 2; turn++) {
        side which = turn ? side_other(build) : build;
        if (work->only_key.data && plan->unique[which] && partition_size(work->sides[which]).records > 1)
            return probe_fail_repeated(self, which, work->only_key);
        bool is_built = which == build || plan->unique[which];
        if (!work->only_key.data && is_built && !partition_fits(self->context, work->sides[which]))
            return (match->join_one_key && !plan->unique[SIDE_LEFT] && !plan->unique[SIDE_RIGHT]
                        ? join_lone_key_or_split
                        : split_and_join)(self, work, which);
    }
    if (partition_fits(self->context, work->sides[build]))
        return join_in_memory(self, work, build);
    return match->join_one_key ? match->join_one_key(self, work->sides) : join_in_blocks(self, work, build);
}

bool reducer_finish_partition(joiner *self, size_t partition, store *const stores[2], size_t place)
{
    const replica *copies = &self->shared->copies;
    if (copies->parts[partition].is_replicated)
        return matcher_for(self->shared->plan)
            ->tail(self, self->shared->plan->build, &copies->tables[partition]);
    task work = {.sides = {{stores[SIDE_LEFT], .part = place}, {stores[SIDE_RIGHT], .part = place}}};
    work.sides[self->shared->plan->build].extra_record_bytes =
        conditions_record_cost(&self->shared->plan->conditions);
    return join_sides(self, &work);
}
