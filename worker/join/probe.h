/* The join itself: build, probe and tail. Every kind of join and every placement runs these three. The kinds
 * differ only in which shapes they have, and either side can be the one that is built. */
#pragma once

#include "worker/join/state.h"

typedef struct {
    side build;
    const hash_table *tables; /* by partition */
    size_t partitions;
    bool is_repeat; /* these probe records have already been counted, and given alone */
} probing;

/* Indexes one side's records, and checks that their keys are unique if they must be. */
bool probe_build(joiner *self, side which, hash_table *table, span records, uint64_t count, void *buckets);
/* Gives all that these records of the probe side make. They have hashes, and no null keys. */
bool probe_records(joiner *self, const probing *with, selection records);
/* Counts and gives records of either side whose keys are null. */
bool probe_nulls(joiner *self, side which, selection records);
/* Counts and gives the build side's records by whether they were matched, once all probing is over. */
bool probe_tail(joiner *self, side build, const hash_table *table);

/* Whether anything is written for a side's records that match nothing. */
bool probe_keeps_unmatched(const join_plan *join, side which);
bool probe_fail_repeated(joiner *self, side which, span key);
