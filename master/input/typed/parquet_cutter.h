/* Cuts a Parquet file into sections: only the columns that a job needs, of the row groups that it may need.
 */
#pragma once

#include "master/input/typed/parquet_file.h"
#include "proto/plan/job.h"

typedef struct {
    const table_plan *plan;
    bool is_for_ranges;  /* the worker reads the pages; else they are a section's text */
    size_t unit_bytes;   /* of decoded values that make a good unit of work */
    size_t text_bytes;   /* that a section should have, */
    size_t memory_bytes; /* and that the cutter may use */

    /* Takes over the section and its text. `stored_bytes` is its share of the file. */
    bool (*give)(void *context, file_section section, buffer *text, uint64_t stored_bytes);
    void *context;
    uint64_t ruled_out_rows; /* it adds those of row groups that --where rules out */
} parquet_cut;

bool parquet_cut_file(parquet_file *file, parquet_cut *cut, failure *why);
/* The file's first rows with only these columns, or no text if those are dear to come by. */
chunk parquet_cut_sample(parquet_file *file, const table_plan *plan, const uint32_t *columns, size_t count,
                         size_t size);

/* `is_saved_whole` if the table has a file of unmatched rows. */
bool parquet_fail_nested(const table *input, const table_column *column, bool is_saved_whole, failure *why);
