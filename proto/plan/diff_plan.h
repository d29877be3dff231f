/* What a diff compares. It is a full join of two tables whose pairs are given only where they differ. */
#pragma once

#include "format/layout.h"

/* Columns that are neighbours in both tables. A record holds them as one field of delimited text, so most
 * rows are found to be the same by one comparison of bytes. */
typedef struct {
    uint32_t columns[2], fields[2]; /* by side: the first column, and the record's field */
    uint32_t count;
} diff_run;

typedef struct {
    bytes name;
    key_form form;     /* by value, where either table gives the column such a type */
    bool ignores_case; /* either table has it as a boolean, which programs spell in all cases */
} diff_column;

/* Zeroed for any other job. */
typedef struct {
    bool is_on;
    diff_run *runs;
    size_t run_count;
    diff_column *columns; /* those of the runs, in order */
    size_t column_count;
    uint32_t changed_output; /* the output's column that has their names, from 1; or 0 */
} diff_plan;

/* Whether the output's own text of a run is fit to be compared, so that a record need not hold it twice. */
static inline bool diff_compares_output(const output_format *output)
{
    return output->kind == FORMAT_TEXT && output->dialect.quoting == QUOTING_RFC;
}

/* Of a run's field. */
static inline dialect diff_dialect(const output_format *output)
{
    return diff_compares_output(output) ? output->dialect
                                        : (dialect){.separator = ',', .quote = '"', .quoting = QUOTING_RFC};
}

/* `fields` has, by side, the number of fields in a record. */
bool diff_plan_is_sound(const diff_plan *diff, const size_t fields[2], const output_format *output);
void diff_plan_free(diff_plan *diff);
