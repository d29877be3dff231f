#include "worker/map/unpacker.h"

#include "format/text/scanner.h"
#include "storage/codec/decoder.h"
#include "storage/range_stream.h"

/* With the cutter's overshoot, little enough to stay in a core's cache. */
#define MOST_TEXT_BYTES (248 * KIB)

/* The master has read the titles and the header. */
static bool pass_front(byte_stream *text, uint64_t front_bytes, failure *why)
{
    while (text->offset < front_bytes) {
        if (!byte_stream_look(text, 1, why))
            return false;
        size_t ahead = byte_stream_ahead(text).size;
        if (!ahead)
            return fail(why, STATUS_INPUT, "%s: the file changed while it was read",
                        show_path(text->name).text);
        byte_stream_skip(text, size_min(ahead, front_bytes - text->offset));
    }
    return true;
}

bool unpacker_open(unpacker *self, stage_context *context, range_reader *files, const table_format *table,
                   const file_section *packed)
{
    const stored_file *stored = &packed->file.stored;
    *self = (unpacker){{.text = range_stream_open(files, stored),
                        .format = &table->dialect,
                        .chunk_bytes = size_min(context->limits->batch_bytes / 2, MOST_TEXT_BYTES),
                        .row_limit_bytes = context->plan->row_limit_bytes,
                        .expected_bytes = EXPECTED_EXPANSION * stored->size,
                        .permit = &context->permit},
                       .section = {packed->file, packed->position, packed->first_line}};
    /* No partition is joined while a table is read, so its room is free. */
    window_budget windows = {.most_bytes = context->limits->table_bytes};
    return decoder_open(&self->rows.text, &windows, &context->why) &&
           pass_front(self->rows.text, position_offset(packed->position), &context->why);
}

bool unpacker_next(unpacker *self, failure *why)
{
    if (self->text) {
        self->section.position += self->text->size;
        self->section.first_line += scanner_count_lines(buffer_span(self->text));
        buffer_release(self->text);
    }
    bool ok = cutter_next(&self->rows, &self->text, why);
    self->section.size = buffer_span(self->text).size;
    self->section.ends_file = self->rows.is_at_end;
    return ok;
}

void unpacker_close(unpacker *self)
{
    buffer_release(self->text);
    byte_stream_free(self->rows.text);
}
