#include "format/jsonl/encoder.h"

#include "format/jsonl/strings.h"
#include "format/value/misfit.h"

#include <stdlib.h>

typedef struct {
    row_encoder base;
    const output_format *output;
    compressor *packer;
} jsonl_encoder;

static buffer *encode(row_encoder *base, buffer *rows, failure *why)
{
    jsonl_encoder *self = (jsonl_encoder *)base;
    const uint8_t *mark = memchr(rows->data, JSON_MISFIT, rows->size);
    if (!mark)
        return compressor_run(self->packer, rows);
    misfit_fail(self->output, mark + 1, why);
    buffer_release(rows);
    return NULL;
}

static void release(row_encoder *base)
{
    compressor_free(((jsonl_encoder *)base)->packer);
    free(base);
}

row_encoder *jsonl_encoder_new(const output_format *output, compression packing)
{
    jsonl_encoder *self = allocate(1, sizeof *self);
    *self = (jsonl_encoder){{.encode = encode, .release = release}, output, compressor_new(packing)};
    return &self->base;
}
