/* --where: takes the rows that fail a table's tests out of a group. */
#pragma once

#include "proto/plan/job.h"
#include "worker/map/row_sieve.h"

/* Call it first for a group. False if a value that cannot be compared ends the reading. */
bool filter_rows(const table_plan *table, row_sieve *sieve, arena *made, table_tally *counts, failure *why);
