#include "format/layout.h"

#include <stdlib.h>

uint32_t input_file_width(const input_file *file, uint32_t columns)
{
    for (size_t i = 0; i < file->order_count; i++)
        columns -= file->order[i] == NO_FIELD;
    return columns;
}

span input_file_constant(const input_file *file, size_t column)
{
    for (size_t i = 0; i < file->constant_count; i++)
        if (file->constants[i].column == column && file->constants[i].value.size)
            return bytes_span(&file->constants[i].value);
    return (span){no_bytes, 0};
}

void input_file_free(input_file *file)
{
    bytes_free(&file->stored.path);
    bytes_free(&file->stored.version);
    free(file->order);
    for (size_t i = 0; i < file->constant_count; i++)
        bytes_free(&file->constants[i].value);
    free(file->constants);
}

void table_columns_free(table_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bytes_free(&columns[i].name);
        bytes_free(&columns[i].label);
    }
    free(columns);
}

output_format output_like(const table_format *table)
{
    return (output_format){.columns = table->columns,
                           .dialect = table->dialect,
                           .kind = format_is_typed(table->kind) ? table->kind : FORMAT_TEXT,
                           .described = table->described,
                           .described_count = table->described_count};
}

const char *format_name(format_kind kind)
{
    return (const char *[FORMAT_COUNT]){"delimited text", "tagged lines", "JSON Lines", "Parquet"}[kind];
}

const char *output_part_extension(const output_format *output, compression packing)
{
    static const char *const extensions[][COMPRESSION_ZSTD + 1] = {
        {"", ".csv.gz", ".csv.zst"}, {"", ".tsv.gz", ".tsv.zst"}, {".jsonl", ".jsonl.gz", ".jsonl.zst"}};
    if (output->kind == FORMAT_PARQUET)
        return ".parquet";
    return extensions[output->kind == FORMAT_JSONL ? 2 : output->dialect.separator == '\t'][packing];
}
