#include "worker/join/join.h"

#include "worker/join/comparer.h"
#include "worker/join/matcher.h"
#include "worker/join/range_router.h"
#include "worker/join/table/neighbours.h"

#include <assert.h>

static bool send_to_owners(joiner *self, side which, selection records)
{
    return self->sinks.owners.take(self->sinks.owners.stage, which, records, NULL);
}

static bool filter_and_send(joiner *self, side which, selection records)
{
    if (!self->shared->filter.words)
        return send_to_owners(self, which, records);
    uint16_t picks[2 * GROUP_ROWS];
    selection passed, failed;
    key_filter_split(&self->shared->filter, records, picks, &passed, &failed);
    return probe_settle_missing(self, which, failed) && send_to_owners(self, which, passed);
}

static bool probe_or_send(joiner *self, side which, selection records)
{
    const replica *copies = &self->shared->copies;
    probing with = {side_other(which), copies->tables, .partitions = copies->partitions};
    if (copies->is_whole)
        return matcher_for(self->shared->plan)->probe(self, &with, records);
    if (copies->is_empty)
        return filter_and_send(self, which, records);
    uint16_t here[GROUP_ROWS], away[GROUP_ROWS];
    size_t here_count = 0, away_count = 0;
    for (size_t i = 0; i < records.count; i++) {
        uint16_t row = here[here_count] = away[away_count] = records.picks[i];
        bool is_here =
            copies->parts[hash_partition(records.records->hash[row], copies->partitions)].is_replicated;
        here_count += is_here;
        away_count += !is_here;
    }
    return matcher_for(self->shared->plan)
               ->probe(self, &with, (selection){records.records, here, here_count}) &&
           filter_and_send(self, which, (selection){records.records, away, away_count});
}

static bool route(joiner *self, side which, group *records, selection taken)
{
    if (join_has_ranges(self->shared->plan))
        return range_router_take(self, which, records, taken);
    group_hash(records, self->context->plan->seed);
    if (which != self->shared->plan->build)
        return probe_or_send(self, which, taken);
    if (self->shared->filter.asked)
        key_filter_poll(&self->shared->filter, records);
    return send_to_owners(self, which, taken);
}

static bool take(joiner *self, side which, group *records)
{
    if (stage_is_cancelled(self->context))
        return false;
    assert(records->width == joiner_width(self, which));
    comparer_find_nulls(self, which, records);
    /* The later joins are not ready for what a build side's nulls make, so those wait for the tail. */
    if (which == self->shared->plan->build && probe_keeps_unmatched(self->shared->plan, which))
        return route(self, which, records, group_all(records));
    uint16_t picks[GROUP_ROWS];
    selection nulls, others;
    group_split_nulls(records, picks, &nulls, &others);
    return probe_nulls(self, which, nulls) && route(self, which, records, others);
}

static bool take_left(void *stage, group *records)
{
    return take(stage, SIDE_LEFT, records);
}

static bool take_right(void *stage, group *records)
{
    return take(stage, SIDE_RIGHT, records);
}

record_sink join_sink(joiner *self, side which)
{
    return (record_sink){self, which == SIDE_LEFT ? take_left : take_right, NULL};
}

bool join_index_replica(joiner *self, size_t partition)
{
    const replica *copies = &self->shared->copies;
    const replica_part *part = &copies->parts[partition];
    uint8_t *records = copies->memory->data + part->records_at;
    hash_table *table = &copies->tables[partition];
    side build = self->shared->plan->build;
    if (!matcher_for(self->shared->plan)
             ->build(self, build, table, (span){records, part->size.bytes}, part->size.records,
                     copies->memory->data + part->buckets_at))
        return false;
    if (copies->partitions == 1 || part->size.bytes > self->context->limits->table_bytes ||
        !self->shared->pair.field_count || !neighbours_would_help(table, part->size.records))
        return true;
    const buffer *room = stage_table(self->context, part->size.bytes);
    if (room)
        neighbours_gather(table, records, joiner_width(self, build), room->data);
    return room;
}
