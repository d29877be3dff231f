/* Where the work goes. None of this changes a row.
 *
 * The build side and the number of partitions come from estimates. Which partitions to replicate is decided
 * only once the build side is loaded and its size is exact, so a broadcast is never begun that cannot fit.
 * Each choice is made once, and holds for every epoch. */
#pragma once

#include "master/plan/planner.h"
#include "master/plan/resources.h"
#include "proto/plan/grant.h"
#include "proto/plan/key_poll.h"

/* The workers as they were when the job began. */
typedef struct {
    size_t workers, lanes; /* in all */
    grant smallest;
} capacity;

typedef struct {
    double probe_bytes; /* estimated; infinite for a pipe */
    bytes replicated;   /* a flag for each partition: the hot ones until it is decided */
    part_size *sizes;   /* set once it is decided */
    bool is_broadcast;
    uint32_t hot_partitions;
    filter_poll poll;      /* until it is decided */
    uint32_t filter_words; /* for each partition; 0 for no filter */
} join_placement;

typedef struct {
    capacity room;
    plan_preference preference;
    uint64_t replica_bytes; /* not yet given to a join */
    double fan_out;         /* about how many rows each scanned row makes */
    join_placement joins[MAX_TABLES - 1];
} placement;

/* Fills in each join's `build` and `partitions`. The job has its seed. */
void placement_init(placement *where, job *plan, table *const *tables, const plan_notes *notes,
                    plan_preference preference, capacity room);
void placement_free(placement *where);

/* Decides what to replicate and whether to filter, given the size of each partition of the build side. */
void placement_replicate(placement *where, const job *plan, size_t index, const part_size *sizes);
/* Into how many ranges to divide the rows for sorting. */
uint32_t placement_ranges(const placement *where, part_size rows);
/* Once the first join is loaded: how many bins its sorted rows should be kept in, by the ranks of its build
 * records. 0 if those are too many to be worth ranking. */
uint32_t placement_rank_bins(const placement *where, const job *plan);
