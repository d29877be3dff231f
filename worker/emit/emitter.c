#include "worker/emit/emitter.h"

#include <assert.h>

void emitter_init(emitter *self, stage_context *context, output_writer *const *writers)
{
    const output_plan *output = &context->plan->output;
    *self = (emitter){context, .encoder = format_encoder_new(&output->format, output->packing)};
    memcpy((void *)self->writers, (const void *)writers, sizeof self->writers);
}

void emitter_free(emitter *self)
{
    for (int which = 0; which < STREAM_COUNT; which++) {
        buffer_release(self->frames[which]);
        self->writers[which]->release(self->writers[which]);
    }
    self->encoder->release(self->encoder);
}

void emitter_begin_unit(emitter *self, uint64_t offset)
{
    self->next_offset = offset;
}

static bool flush(emitter *self, stream which)
{
    buffer *frame = self->frames[which];
    if (!frame || !frame->size)
        return true;
    assert(!self->context->muted && frame->size <= frame->capacity);
    self->frames[which] = NULL;
    uint64_t offset = NO_OFFSET;
    if (which == STREAM_ROWS) {
        if (!(frame = self->encoder->encode(self->encoder, frame, &self->context->why)))
            return false;
        offset = self->next_offset;
        self->next_offset += offset == NO_OFFSET ? 0 : frame->size;
    }
    return self->writers[which]->write(self->writers[which], self->context->unit, offset, frame,
                                       &self->context->why);
}

static buffer *frame_with_room(emitter *self, stream which, size_t size)
{
    buffer **frame = &self->frames[which];
    if (*frame && (*frame)->capacity - (*frame)->size >= size)
        return *frame;
    if (!flush(self, which))
        return NULL;
    stage_context *context = self->context;
    long_row_permit_take(&context->permit, size);
    size_t usual = size_min(context->plan->frame_bytes, context->limits->batch_bytes * 2);
    buffer_grow(frame, size_max(size, buffer_fit(which == STREAM_ROWS ? usual : usual / 4)));
    return *frame;
}

ROW_LOOP static bool write_field(emitter *self, stream which, selection rows, size_t field,
                                 bool add_line_feed)
{
    const span *values = group_field(rows.records, field);
    for (size_t i = 0; i < rows.count && !self->context->muted;) {
        buffer *frame = frame_with_room(self, which, values[rows.picks[i]].size + 1);
        if (!frame)
            return false;
        uint8_t *to = frame->data + frame->size, *end = frame->data + frame->capacity;
        for (; i < rows.count && values[rows.picks[i]].size < (size_t)(end - to); i++) {
            to = copy_with_slack(to, values[rows.picks[i]]);
            *to = '\n';
            to += add_line_feed;
        }
        frame->size = (size_t)(to - frame->data);
    }
    return true;
}

static bool take_rows(void *stage, group *rows)
{
    return write_field(stage, STREAM_ROWS, group_all(rows), FIELD_ROW, false);
}

static buffer *rows_frame(void *stage, size_t size)
{
    return frame_with_room(stage, STREAM_ROWS, size);
}

record_sink emitter_rows(emitter *self)
{
    return (record_sink){self, take_rows, rows_frame};
}

static bool finish_rows(void *stage, group *rows)
{
    emitter *self = stage;
    return self->encoder->finish_rows(self->encoder, group_field(rows, FIELD_ROW), rows->count,
                                      &self->context->why) &&
           self->after_finishing.take(self->after_finishing.stage, rows);
}

record_sink emitter_finishing(emitter *self, record_sink next)
{
    self->after_finishing = next;
    return self->encoder->finish_rows ? (record_sink){self, finish_rows, NULL} : next;
}

static bool take_lines(void *stage, stream which, selection records, size_t field)
{
    return write_field(stage, which, records, field, true);
}

line_sink emitter_lines(emitter *self)
{
    return (line_sink){self, take_lines};
}

bool emitter_end_unit(emitter *self, bool ok, unit_receipt *receipt)
{
    for (int which = 0; which < STREAM_COUNT; which++) {
        output_writer *writer = self->writers[which];
        ok = ok && flush(self, (stream)which);
        if (self->frames[which])
            self->frames[which]->size = 0;
        failure later;
        if (writer->end_unit && !writer->end_unit(writer, receipt, ok ? &self->context->why : &later))
            ok = false;
    }
    return ok;
}

bool emitter_close(emitter *self)
{
    for (int which = 0; which < STREAM_COUNT; which++)
        if (self->writers[which]->close &&
            !self->writers[which]->close(self->writers[which], &self->context->why))
            return false;
    return true;
}
