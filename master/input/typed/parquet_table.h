/* What the planner asks of a Parquet table. */
#pragma once

#include "master/input/table_file.h"
#include "proto/plan/job.h"

/* Measures its first file, from the footer. */
void parquet_table_estimate(parquet_file *first);
/* Once all its files are listed, and its columns known. It takes the other files to be like the first. */
void parquet_table_settle(table *input);
/* Once the job is planned: counts only the needed columns in the estimate, and fails if one cannot be read.
 */
bool parquet_table_narrow(table *input, const table_format *planned, bool is_saved_whole, failure *why);
/* Whether a sample means unpacking or fetching something twice. */
bool parquet_table_is_dear_to_sample(const table *input);
/* Its first rows, to about `size` bytes, with only these columns. It has no text if they are dear to come by.
 */
chunk parquet_table_sample(table *input, const table_plan *planned, const uint32_t *columns, size_t count,
                           size_t size);
