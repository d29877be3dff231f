/* Settles what kind of value each compared column holds, from its table's first rows. */
#pragma once

#include "master/input/table.h"
#include "proto/plan/tally.h"

/* --within. */
typedef struct {
    bytes ordinal; /* empty if it is not given */
    bool has_unit;
} distance;

/* Fills in the `kinds` of the job's ordinal slots, and fails if two that are compared cannot meet. A column
 * whose first rows are all null may have any kind that meets its partners'. */
bool kinds_settle(job *plan, table *const *tables, const distance *within, failure *why);
/* Where no column of a comparison showed a value that early, this judges the kinds that workers went on to
 * see. */
bool kinds_check_late(const tally *counts, failure *why);

/* Samples the ordinals of one field of a table's records, from all over the table if it can. */
sample kinds_sample_ordinals(const job *plan, table *const *tables, size_t index, uint32_t field);
