/* Rules out a row group by what its statistics say of the columns that --where tests. */
#pragma once

#include "master/input/typed/parquet_file.h"
#include "proto/plan/job.h"

/* Whether every row of the footer's current row group is sure to fail some test. */
bool parquet_bounds_rule_out(const parquet_file *file, const table_plan *plan);
