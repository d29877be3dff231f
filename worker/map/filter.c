#include "worker/map/filter.h"

/* A value that a test cannot compare makes a bad row only if no other test rules the row out, so the order of
 * the tests does not matter. */
bool filter_rows(const table_plan *table, row_sieve *sieve, arena *made, table_tally *counts, failure *why)
{
    row_reader *reader = sieve->reader;
    size_t count = sieve->count, doubts = 0;
    const value_test *doubter[GROUP_ROWS];
    span values[GROUP_ROWS], doubted[GROUP_ROWS];
    for (const value_test *test = table->tests; test < table->tests + table->test_count; test++) {
        reader->values(reader, test->column, values);
        for (size_t row = 0; (row += value_test_apply(test, &table->values, &table->nulls, values + row,
                                                      count - row, sieve->dropped + row, made)) < count;
             row++) {
            if (!doubts++)
                memset((void *)doubter, 0, sizeof doubter);
            doubter[row] = test;
            doubted[row] = values[row];
        }
    }
    counts->filtered += count - row_sieve_kept(sieve);
    for (size_t row = 0; doubts && row < count; row++) {
        if (!doubter[row] || sieve->dropped[row])
            continue;
        compared_fail(&table->values, doubter[row]->kind, doubted[row], why);
        fail_within(why, "--where");
        if (!row_sieve_reject(sieve, row))
            return false;
    }
    return true;
}
