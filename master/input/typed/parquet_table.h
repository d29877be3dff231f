/* What the planner asks of a Parquet table. */
#pragma once

#include "master/input/table_file.h"
#include "proto/plan/job.h"

/* From the footer of its first file, taking the others to be like it. */
void parquet_table_estimate(parquet_file *first);
/* Once its columns are known. */
void parquet_table_settle(table *input);
/* Once the job is planned: counts only the needed columns in the estimate, and fails if one cannot be read.
 */
bool parquet_table_narrow(table *input, const table_format *planned, failure *why);
/* Its first rows, to about `size` bytes, with only these columns. It has no text if they are dear to come by.
 */
chunk parquet_table_sample(table *input, const table_plan *planned, const uint32_t *columns, size_t count,
                           size_t size);
