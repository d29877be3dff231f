/* The join itself: build, probe and tail. Every kind of join and every placement runs these three. The kinds
 * differ only in which shapes they have, and either side can be the one that is built. */
#pragma once

#include "worker/join/repeat_watch.h"
#include "worker/join/state.h"

typedef struct {
    side build;
    const hash_table *tables; /* by partition */
    size_t partitions;
    bool is_repeat;      /* these probe records have already been counted, and given alone */
    repeat_watch *watch; /* or NULL; only for a table that one thread probes */
} probing;

/* Indexes one side's records, and checks that their keys are unique if they must be. */
bool probe_build(joiner *self, side which, hash_table *table, span records, uint64_t count, void *buckets);
/* Gives all that these records of the probe side make. They have hashes, and no null keys. */
bool probe_records(joiner *self, const probing *with, selection records);
/* Counts and gives records of either side whose keys are null. */
bool probe_nulls(joiner *self, side which, selection records);
/* Counts and gives the build side's records by whether they were matched, once all probing is over. */
bool probe_tail(joiner *self, side build, const hash_table *table);

/* What matchers share. These count records of one side that share a fate, and give what they make alone.
 * Those that are missing have a key that the build side lacks, and those that were built are given by their
 * keys' starts. */
bool probe_settle(joiner *self, side which, bool matched, selection records);
bool probe_settle_missing(joiner *self, side which, selection records);
bool probe_settle_built(joiner *self, side build, bool matched, const uint8_t *const *keys, size_t count);
/* Probe i pairs with the build record whose key starts at keys[i]. */
bool probe_give_pairs(joiner *self, side build, selection probes, const uint8_t *const *keys);

/* Whether anything is written for a side's records that match nothing. */
bool probe_keeps_unmatched(const join_plan *join, side which);
bool probe_fail_repeated(joiner *self, side which, span key);
