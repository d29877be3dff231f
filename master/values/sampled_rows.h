/* Reads a sample of a table's rows in the master, with the reader that workers will use. Bad rows are passed
 * over. */
#pragma once

#include "format/format.h"
#include "master/input/table.h"
#include "proto/plan/chunk.h"
#include "proto/plan/job.h"

/* It must not move while it is open. */
typedef struct {
    const table_plan *input;
    chunk rows;
    long_row_permit permit;
    arena made;
    table_tally counts;
    failure why;
    row_reader *reader;
} sampled_rows;

/* As a size: the rows from the table's very start that table_open() read. Others are as for table_sample().
 */
#define FIRST_ROWS 0

typedef struct {
    const job *plan;
    size_t index;
    table *source;
    const uint32_t *columns; /* the only ones that will be asked for */
    size_t column_count, size;
} sample_request;

void sampled_rows_open(sampled_rows *rows, sample_request asked);
/* For sampled_rows_values(). */
void sampled_rows_open_column(sampled_rows *rows, const job *plan, size_t index, table *source,
                              uint32_t column, size_t size);
/* Moves on to at most `max_rows`, and returns how many. */
size_t sampled_rows_next(sampled_rows *rows, size_t max_rows);
/* The same for a group, with one column's values. A null has no bytes, and nor has a row that --where leaves
 * out. */
size_t sampled_rows_values(sampled_rows *rows, size_t column, span *values);
void sampled_rows_close(sampled_rows *rows);
