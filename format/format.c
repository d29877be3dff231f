/* The list of formats. */
#include "format/format.h"

#include "format/constants.h"
#include "format/jsonl/encoder.h"
#include "format/jsonl/reader.h"
#include "format/parquet/read/reader.h"
#include "format/parquet/read/slice.h"
#include "format/text/delimited.h"
#include "format/text/encoder.h"
#include "format/text/tagged.h"

#include <stdlib.h>

row_reader *format_reader_new(const reader_settings *settings)
{
    static row_reader *(*const open[FORMAT_COUNT])(const reader_settings *) = {
        [FORMAT_TEXT] = delimited_reader_new,
        [FORMAT_TAGGED] = tagged_reader_new,
        [FORMAT_JSONL] = jsonl_reader_new,
        [FORMAT_PARQUET] = parquet_reader_new,
    };
    const table_format *table = settings->table;
    return table->has_constants ? constants_reader_new(settings, open[table->kind])
                                : open[table->kind](settings);
}

void format_section_ranges(const table_format *table, const file_section *section, range_visitor *visit,
                           void *context)
{
    if (table->kind != FORMAT_PARQUET) {
        visit(context, position_offset(section->position), section->size);
        return;
    }
    slice rows = {0};
    for (thrift_reader layout = {bytes_span(&section->layout), false};
         layout.rest.size && !layout.has_failed;) {
        slice_read(&layout, table->columns, &rows);
        for (size_t i = 0; !layout.has_failed && i < rows.column_count; i++)
            visit(context, rows.columns[i].offset, rows.columns[i].stored_bytes);
    }
    free(rows.columns);
}

row_encoder *format_encoder_new(const output_format *output, compression packing)
{
    return output->kind == FORMAT_JSONL ? jsonl_encoder_new(output, packing)
                                        : text_encoder_new(output, packing);
}

/* Spaces before a quote are skipped, so a space cannot be one. */
static bool dialect_is_sound(const dialect *format)
{
    bool escape_is_sound =
        !format->escape ||
        (format->escape != format->separator && format->escape != format->quote && format->escape != ' ' &&
         !is_line_end(format->escape) && format->quoting != QUOTING_INSIDE);
    return (unsigned)format->quoting <= QUOTING_INSIDE && !is_line_end(format->separator) &&
           !is_line_end(format->quote) && escape_is_sound && format->comment_size <= MAX_COMMENT_BYTES &&
           !memchr(format->comment, '\n', format->comment_size) &&
           !memchr(format->comment, '\r', format->comment_size) &&
           (format->quoting == QUOTING_NONE || (format->separator != format->quote && format->quote != ' '));
}

static bool columns_are_sound(format_kind kind, uint32_t columns, const table_column *described, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!column_type_is_sound(&described[i].type) || (kind == FORMAT_JSONL && !described[i].label.size))
            return false;
    return (unsigned)kind < FORMAT_COUNT && (count == columns || (!count && !format_is_typed(kind)));
}

bool format_table_is_sound(const table_format *table)
{
    bool tag_is_sound = table->kind == FORMAT_TAGGED
                            ? (table->tag == 'A' || table->tag == 'B') && table->columns == 2
                            : !table->tag;
    return columns_are_sound(table->kind, table->columns, table->described, table->described_count) &&
           tag_is_sound && dialect_is_sound(&table->dialect) && table->added_columns < table->columns &&
           (table->has_constants || !table->added_columns) && table->columns <= MAX_COLUMNS;
}

bool format_file_is_sound(const table_format *table, const input_file *file)
{
    uint32_t columns = table->columns - table->added_columns;
    if (file->order_count && file->order_count != columns)
        return false;
    uint32_t width = input_file_width(file, columns);
    for (size_t i = 0; i < file->order_count; i++)
        if (file->order[i] >= width && !(file->order[i] == NO_FIELD && table->has_constants))
            return false;
    return width && file->most_fields <= SCANNER_ROW_FIELDS;
}

bool format_output_is_sound(const output_format *output)
{
    return dialect_is_sound(&output->dialect) && output->dialect.quoting != QUOTING_INSIDE &&
           output->columns && output->kind != FORMAT_TAGGED &&
           columns_are_sound(output->kind, output->columns, output->described, output->described_count);
}
