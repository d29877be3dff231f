/* A job is a fixed list of phases, with a barrier between each two.
 *
 * Every join's build side is loaded first. The table that remains is then scanned, and its records flow
 * through as many joins as they can: a record whose partition is replicated is probed where it is, and any
 * other waits at the partition's owner for that join to finish. */
#pragma once

#include "proto/plan/job.h"
#include "proto/plan/partition.h"

typedef enum {
    PHASE_LOAD,   /* chunks of a build side go to their partitions' owners */
    PHASE_SHARE,  /* owners copy the partitions that the master chose to every worker */
    PHASE_BUILD,  /* every worker indexes those replicas */
    PHASE_SCAN,   /* chunks of the first join's probe side */
    PHASE_FINISH, /* an owner joins each partition, or gives a replicated one's tail */
    PHASE_SPREAD, /* output rows go to the owners of their ranges */
    PHASE_SORT,   /* an owner sorts each range */
    PHASE_KIND_COUNT
} phase_kind;

typedef enum {
    TASKS_NONE,       /* the phase's work is done at its end */
    TASKS_CHUNKS,     /* come as events, and go to any worker */
    TASKS_PARTITIONS, /* go to their owners */
    TASKS_IN_ORDER,   /* go to their owners, and commit in order */
} task_style;

typedef struct {
    const char *activity; /* for the progress line */
    task_style tasks;
} phase_facts;

extern const phase_facts phase_kinds[PHASE_KIND_COUNT];

typedef struct {
    phase_kind kind;
    size_t join;
} phase;

enum { SORT_SAMPLE_KEYS = 16384 }; /* from all workers together, to choose the ranges */

size_t phase_count(const job *plan);
phase phase_at(const job *plan, size_t index);

static inline bool phase_reads_table(phase step)
{
    return phase_kinds[step.kind].tasks == TASKS_CHUNKS;
}

/* For a phase that reads a table: which side of its join that is, and which table. */
side phase_side(const job *plan, phase step);
size_t phase_table(const job *plan, phase step);
