/* A job is a fixed list of phases, with a barrier between each two.
 *
 * Every join's build side is loaded first. The table that remains is then scanned, and its records flow
 * through as many joins as they can: a record whose partition is replicated is probed where it is, and any
 * other waits at the partition's owner for that join to finish. */
#pragma once

#include "proto/plan/job.h"

typedef enum {
    PHASE_LOAD,   /* chunks of a build side go to their partitions' owners */
    PHASE_SHARE,  /* owners copy the partitions that the master chose to every worker */
    PHASE_BUILD,  /* every worker indexes those replicas */
    PHASE_SCAN,   /* chunks of the first join's probe side */
    PHASE_FINISH, /* an owner joins each partition, or gives a replicated one's tail */
    PHASE_SPREAD, /* output rows go to the owners of their ranges */
    PHASE_SORT,   /* an owner sorts each range */
} phase_kind;

typedef struct {
    phase_kind kind;
    size_t join;
} phase;

enum { SORT_SAMPLE_KEYS = 16384 }; /* from all workers together, to choose the ranges */

size_t phase_count(const job *plan);
phase phase_at(const job *plan, size_t index);

static inline bool phase_reads_table(phase step)
{
    return step.kind == PHASE_LOAD || step.kind == PHASE_SCAN;
}

/* For a phase that reads a table: which side of its join that is, and which table. */
side phase_side(const job *plan, phase step);
size_t phase_table(const job *plan, phase step);

/* Neighbours have different owners, so that ranges are sorted side by side though written in turn. */
static inline size_t partition_owner(size_t partition, size_t members)
{
    return partition % members;
}

/* A partition's place among its owner's, and how many places each owner has. */
static inline size_t partition_place(size_t partition, size_t members)
{
    return partition / members;
}

static inline size_t partition_places(size_t partitions, size_t members)
{
    return (partitions + members - 1) / members;
}
