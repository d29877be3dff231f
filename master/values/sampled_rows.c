#include "master/values/sampled_rows.h"

#include "format/text/scanner.h"
#include "master/input/typed/parquet_table.h"

#include <stdlib.h>

#define FIRST_PARQUET_BYTES (32 * KIB)

static bool pass_over(void *context, span row, bool isolated)
{
    (void)context, (void)row, (void)isolated;
    return true;
}

static chunk take_rows(sample_request asked)
{
    const table_plan *input = &asked.plan->tables[asked.index];
    if (asked.source->types)
        return parquet_table_sample(asked.source, input, asked.columns, asked.column_count,
                                    asked.size == FIRST_ROWS ? FIRST_PARQUET_BYTES : asked.size);
    bytes text = asked.size == FIRST_ROWS ? bytes_copy(table_first_rows(asked.source))
                                          : table_sample(asked.source, asked.size);
    bytes_reserve(&text, 0);
    return chunk_of((file_section){.file = {.stored.name = input->name, .most_fields = SCANNER_ROW_FIELDS},
                                   .size = text.size},
                    buffer_wrap(text.data, text.size, free, text.data));
}

void sampled_rows_open(sampled_rows *rows, sample_request asked)
{
    *rows = (sampled_rows){&asked.plan->tables[asked.index], take_rows(asked), .made.permit = &rows->permit};
    if (!rows->rows.text)
        return;
    rows->reader = format_reader_new(&(reader_settings){
        &rows->input->format, &asked.plan->output.format, MAX_ROW_BYTES, .made = &rows->made,
        .counts = &rows->counts, .why = &rows->why, .reject = pass_over, .memory_bytes = SIZE_MAX});
    rows->reader->begin(rows->reader, rows->rows.sections, buffer_span(rows->rows.text));
}

void sampled_rows_open_column(sampled_rows *rows, const job *plan, size_t index, table *source,
                              uint32_t column, size_t size)
{
    const table_plan *input = &plan->tables[index];
    uint32_t *columns = allocate(input->test_count + 1, sizeof *columns);
    for (size_t i = 0; i <= input->test_count; i++)
        columns[i] = i < input->test_count ? input->tests[i].column : column;
    sampled_rows_open(rows, (sample_request){plan, index, source, columns, input->test_count + 1, size});
    free(columns);
}

size_t sampled_rows_next(sampled_rows *rows, size_t max_rows)
{
    size_t count = 0;
    arena_clear(&rows->made);
    return rows->reader && rows->reader->next(rows->reader, max_rows, &count) ? count : 0;
}

size_t sampled_rows_values(sampled_rows *rows, size_t column, span *values)
{
    size_t count = sampled_rows_next(rows, GROUP_ROWS);
    const table_plan *input = rows->input;
    bool fails[GROUP_ROWS] = {0};
    if (!count)
        return 0;
    for (const value_test *test = input->tests; test && test < input->tests + input->test_count; test++) {
        rows->reader->values(rows->reader, test->column, values);
        for (size_t row = 0; row < count; row++)
            row += value_test_apply(test, &input->values, &input->nulls, values + row, count - row,
                                    fails + row, &rows->made);
    }
    rows->reader->values(rows->reader, column, values);
    for (size_t i = 0; i < count; i++)
        if (fails[i] || value_is_null(&input->nulls, values[i]))
            values[i].size = 0;
    return count;
}

void sampled_rows_close(sampled_rows *rows)
{
    if (rows->reader)
        rows->reader->release(rows->reader);
    arena_free(&rows->made);
    chunk_free(&rows->rows);
}
