#include "format/text/encoder.h"

#include <stdlib.h>

typedef struct {
    row_encoder base;
    const output_format *output;
    compression packing;
    compressor *packer;
    bytes empty_row;
} text_encoder;

static bool quote_empty_rows(row_encoder *base, span *rows, size_t count, failure *why)
{
    (void)why;
    text_encoder *self = (text_encoder *)base;
    for (size_t i = 0, line_end = output_line_end(self->output).size; i < count; i++)
        if (rows[i].size <= line_end)
            rows[i] = bytes_span(&self->empty_row);
    return true;
}

static bool check_bare_rows(row_encoder *base, span *rows, size_t count, failure *why)
{
    const output_format *output = ((text_encoder *)base)->output;
    uint8_t separator = output->dialect.separator;
    for (size_t i = 0, line_end = output_line_end(output).size; i < count; i++) {
        span row = {rows[i].data, rows[i].size - size_min(line_end, rows[i].size)};
        uint32_t breaks = 0;
        for (size_t at = 0; at < row.size; at++)
            breaks +=
                (uint32_t)((row.data[at] == separator) | (row.data[at] == '\n') | (row.data[at] == '\r'));
        if (breaks >= output->columns)
            return fail(
                why, STATUS_INPUT,
                "--out-quote none cannot write a value that holds the separator or a line break, as in "
                "the row \"%s\"; try another --out-delimiter",
                show(row).text);
    }
    return true;
}

static buffer *encode(row_encoder *base, buffer *rows, failure *why)
{
    (void)why;
    text_encoder *self = (text_encoder *)base;
    if (!self->packer)
        self->packer = compressor_new(self->packing);
    return compressor_run(self->packer, rows);
}

static void release(row_encoder *base)
{
    text_encoder *self = (text_encoder *)base;
    compressor_free(self->packer);
    bytes_free(&self->empty_row);
    free(self);
}

row_encoder *text_encoder_new(const output_format *output, compression packing)
{
    text_encoder *self = allocate(1, sizeof *self);
    *self = (text_encoder){{NULL, encode, release}, output, .packing = packing};
    if (output->dialect.quoting == QUOTING_NONE)
        self->base.finish_rows = check_bare_rows;
    else if (output->quote_empty_row)
        self->base.finish_rows = quote_empty_rows;
    bytes_append(&self->empty_row, (span){(uint8_t[]){output->dialect.quote, output->dialect.quote}, 2});
    bytes_append(&self->empty_row, output_line_end(output));
    return &self->base;
}
