/* The matcher seam: which build records a probe record pairs with. The first three are as in probe.h. */
#pragma once

#include "worker/join/probe.h"
#include "worker/store/stored_partition.h"

typedef struct {
    bool (*build)(joiner *self, side which, hash_table *table, span records, uint64_t count, void *buckets);
    bool (*probe)(joiner *self, const probing *with, selection records);
    bool (*tail)(joiner *self, side build, const hash_table *table);
    /* Joins the records of one key, however many. NULL if all of them pair, and either side may be built. */
    bool (*join_one_key)(joiner *self, const stored_partition sides[2]);
} matcher;

const matcher *matcher_for(const join_plan *join);
