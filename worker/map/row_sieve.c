#include "worker/map/row_sieve.h"

#include "format/columnar.h"
#include "format/value/render.h"

void row_sieve_start(row_sieve *self, size_t count)
{
    self->count = count;
    self->has_originals = false;
    memset(self->dropped, false, sizeof self->dropped);
}

/* The file of rejects is text, so columns that were stored apart are shown as a CSV row. */
static void find_originals(row_sieve *self)
{
    const output_format text = {self->table->columns,
                                .dialect = {.separator = ',', .quote = '"', .quoting = QUOTING_RFC}};
    if (format_is_columnar(self->table->kind))
        render_vectors(self->reader, &(reader_settings){.output = &text, .made = self->made},
                       (column_run){0, text.columns, 0}, self->count, self->originals);
    else
        self->reader->originals(self->reader, self->originals);
}

bool row_sieve_reject(row_sieve *self, size_t row)
{
    if (!self->has_originals)
        find_originals(self);
    self->has_originals = self->dropped[row] = true;
    self->reader->locate(self->reader, row);
    return self->reject(self->context, self->originals[row], true);
}

size_t row_sieve_kept(const row_sieve *self)
{
    size_t dropped = 0;
    for (size_t row = 0; row < GROUP_ROWS; row += sizeof(uint64_t))
        dropped += (load_u64((const uint8_t *)self->dropped + row) * 0x0101010101010101) >> 56;
    return self->count - dropped;
}

void row_sieve_apply(const row_sieve *self, group *records)
{
    uint16_t picks[GROUP_ROWS];
    size_t count = 0;
    if (row_sieve_kept(self) == self->count)
        return;
    for (size_t row = 0; row < self->count; row++) {
        picks[count] = (uint16_t)row;
        count += !self->dropped[row];
    }
    for (size_t field = 0; field < records->width; field++) {
        span *values = group_field(records, field);
        for (size_t i = 0; i < count; i++)
            values[i] = values[picks[i]];
    }
    for (size_t i = 0; i < count; i++)
        records->null[i] = records->null[picks[i]];
    records->count = count;
}
