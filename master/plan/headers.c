#include "master/plan/headers.h"

#include "format/text/convert.h"
#include "master/input/names.h"

bytes headers_of_table(const table *source)
{
    bytes line = {0};
    for (uint32_t i = 0; i < source->columns; i++) {
        if (i)
            bytes_append(&line, (span){&source->format.separator, 1});
        if (source->raw_names)
            bytes_append(&line, bytes_span(&source->raw_names[i]));
        else
            column_name_write(&source->format, bytes_span(&source->names[i]), &line);
    }
    return line;
}

static bool can_be_bare(const dialect *out, span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == out->separator || is_line_end(text.data[i]))
            return false;
    return true;
}

/* Appends a field of dialect `in`, or a plain value if that is NULL. */
static bool append_field(const dialect *in, const dialect *out, span text, const char *what, bytes *to,
                         failure *why)
{
    uint8_t *start = bytes_reserve(to, field_write_bound(text.size));
    bytes padded = bytes_copy(text), scratch = {0};
    uint8_t *end = in ? field_convert(in, out, bytes_span(&padded), bytes_reserve(&scratch, text.size), start)
                      : field_write(out, text, start);
    bytes_free(&padded);
    bytes_free(&scratch);
    span written = {start, (size_t)(end - start)};
    bytes_grew(to, written.size);
    return out->quoting != QUOTING_NONE || can_be_bare(out, written) ||
           fail(why, STATUS_INPUT,
                "%s '%s' holds the separator or a line break, which --out-quote none cannot write", what,
                show(written).text);
}

bool headers_write_output(const schema *layout, output_plan *output, failure *why)
{
    const output_options *given = &layout->spec->output;
    size_t mark_bytes = given->bom ? strlen(UTF8_MARK) : 0;
    bytes_append(&output->header, (span){(const uint8_t *)UTF8_MARK, mark_bytes});
    if (layout->spec->tagged || !layout->tables[0].source->has_names || given->no_header)
        return true;
    for (size_t i = 0; i < layout->output_count; i++) {
        const result_column *column = &layout->columns[layout->output[i]];
        const table *source = layout->tables[column->from.table].source;
        bool is_raw = source->raw_names && span_equal(bytes_span(&layout->names.names[layout->output[i]]),
                                                      schema_own_name(layout, column->from));
        const bytes *name =
            is_raw ? &source->raw_names[column->from.column] : &layout->names.names[layout->output[i]];
        if (i)
            bytes_append(&output->header, (span){&output->format.dialect.separator, 1});
        if (!append_field(is_raw ? &source->format : NULL, &output->format.dialect, bytes_span(name),
                          "the column name", &output->header, why))
            return fail_within(why, "%s", show_path(source->name).text);
        if (output->header.size > MAX_ROW_BYTES)
            return fail(why, STATUS_INPUT,
                        "the joined header is over the limit of %zu MiB; --select keeps fewer columns",
                        MAX_ROW_BYTES / MIB);
    }
    if (output->format.quote_empty_row && output->header.size == mark_bytes)
        bytes_append(&output->header,
                     (span){(uint8_t[]){output->format.dialect.quote, output->format.dialect.quote}, 2});
    bytes_append(&output->header, output_line_end(&output->format));
    return true;
}

bool headers_write_fill(const schema *layout, const output_plan *output, bytes *fill, failure *why)
{
    span text = span_of(layout->spec->output.fill);
    /* Among tagged lines a quote is data, in the fill too. */
    const dialect *in = layout->spec->tagged ? &layout->tables[0].source->format : NULL;
    if (!append_field(in, &output->format.dialect, text, "--fill", fill, why))
        return false;
    return (fill->size + 1) * output->format.columns <= MAX_ROW_BYTES ||
           fail(why, STATUS_INPUT, "--fill in %u columns makes a row over the limit of %zu MiB",
                output->format.columns, MAX_ROW_BYTES / MIB);
}
