#include "master/input/typed/parquet_table.h"

#include "common/base/url.h"
#include "master/input/typed/parquet_cutter.h"

void parquet_table_estimate(parquet_file *first)
{
    table *input = first->input;
    table_files *files = input->files;
    files->sampled_file = first->index;
    files->column_bytes = allocate(files->column_byte_count = first->footer.column_count, sizeof(double));
    failure later; /* the chunker meets it again */
    while (first->footer.groups_left && footer_next_group(&first->footer, &later)) {
        input->estimated_rows += (double)first->footer.group_rows;
        for (size_t i = 0; i < first->footer.column_count; i++)
            if (first->footer.columns[i].element.type.kind != TYPE_NESTED)
                files->column_bytes[i] += (double)parquet_file_decoded_bytes(first, i);
    }
    input->is_sized = true;
    input->may_be_packed = !first->stored && files->list.files[first->index].is_regular;
}

void parquet_table_settle(table *input)
{
    table_files *files = input->files;
    const listed_file *first = &files->list.files[files->sampled_file];
    double scale = first->is_regular ? (double)files->stored_bytes / (double)size_max(first->size, 1) : 1;
    input->estimated_rows *= scale;
    for (size_t i = 0; i < files->column_byte_count; i++)
        input->estimated_bytes += (uint64_t)(files->column_bytes[i] *= scale);
    /* A first file with no rows says nothing of the others. */
    input->estimated_bytes = size_max(input->estimated_bytes, files->stored_bytes);
    /* A later file may have values where the first has none, and a string holds any. */
    bool has_seen_all = input->file_count == 1 || input->files->request->options->unite;
    for (size_t i = 0; !has_seen_all && i < input->columns - input->added_columns; i++)
        if (input->types[i].kind == TYPE_NULL)
            input->types[i] = (column_type){.kind = TYPE_STRING};
}

bool parquet_table_narrow(table *input, const table_format *planned, bool is_saved_whole, failure *why)
{
    const table_files *files = input->files;
    double needed = input->estimated_rows;
    for (size_t i = 0; i < planned->described_count; i++) {
        const table_column *column = &planned->described[i];
        if (column->is_needed && column->type.kind == TYPE_NESTED)
            return parquet_fail_nested(input, column, is_saved_whole, why) ||
                   fail_within(why, "%s", show_path(input->name).text);
        needed += column->is_needed && i < files->column_byte_count ? files->column_bytes[i] : 0;
    }
    if (needed > 0)
        input->estimated_bytes = (uint64_t)needed;
    return true;
}

bool parquet_table_is_dear_to_sample(const table *input)
{
    return input->may_be_packed || path_is_url(input->name);
}

chunk parquet_table_sample(table *input, const table_plan *planned, const uint32_t *columns, size_t count,
                           size_t size)
{
    const window_budget windows = {.most_bytes = input->files->request->memory_bytes};
    failure later; /* the chunker meets it again */
    table_file file = {0};
    chunk rows = {0};
    if (input->estimated_rows > 0 &&
        table_file_open(&file, input, input->files->sampled_file, &windows, -1, &later))
        rows = parquet_cut_sample(file.parquet, planned, columns, count, size);
    table_file_close(&file);
    return rows;
}
