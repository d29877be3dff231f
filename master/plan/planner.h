/* Turns the options and the tables' headers into a job.
 *
 * `tables` has options->table_count entries. For tagged lines both are the same table. */
#pragma once

#include "master/plan/job_spec.h"

/* The key_names of table `index`, known before any table is open. They point into `spec`; the caller
 * frees the array. */
span *planner_key_names(const job_spec *spec, size_t index, size_t *count);

/* The same for its path_names. */
span *planner_path_names(const job_spec *spec, size_t *count);

/* Where one side's key stands in the input. */
typedef struct {
    bool is_known; /* false for a cross join, and where the key has parts or values from several tables */
    size_t table;
    uint32_t *columns; /* one for each part of the key */
} key_origin;

typedef struct {
    char *key_name; /* as --on would have it and safe to print: "id", "customer=id"; "" for a cross join */
    key_origin origins[2]; /* by side */
} join_notes;

/* What the master, but no worker, needs to know of a plan. */
typedef struct {
    join_notes joins[MAX_TABLES - 1];
    bytes unmatched_headers[2]; /* by side, with the line end; empty for a table without names */
    char **warnings;            /* safe to print */
    size_t warning_count;
} plan_notes;

/* Fills all of the job above "Settled", except `sample_keys` and each join's `build` and `partitions`, and
 * zeroes the rest. After a failure there is nothing to free. */
bool planner_compile(const job_spec *spec, table *const *tables, job *plan, plan_notes *notes, failure *why);

void plan_notes_free(plan_notes *notes);
