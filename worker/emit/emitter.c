#include "worker/emit/emitter.h"

#include "proto/plan/streams.h"

#include <assert.h>

static bool give_gathered(void *context, buffer *frame)
{
    gathered_stream *from = context;
    return from->writer->write(from->writer, from->context->unit, NO_OFFSET, frame, &from->context->why);
}

static gather_style style_of(const job *plan, stream which, bool can_be_lost)
{
    if (which != STREAM_ROWS)
        return GATHER_ONLY;
    if (plan->parts_folder.size)
        return GATHER_FILE_FOR_EACH_UNIT;
    return can_be_lost || plan->output.ordered ? GATHER_EACH_UNIT : GATHER_ACROSS_UNITS;
}

static void start_gathering(emitter *self, stream which, bool can_be_lost)
{
    stage_context *context = self->context;
    const job *plan = context->plan;
    gathered_stream *to = &self->gathered[which];
    *to = (gathered_stream){NULL, job_stream_format(plan, which), context, self->writers[which]};
    if (format_is_columnar(to->format.kind))
        to->gatherer = format_gatherer_new(
            &(gather_settings){&to->format, plan->output.packing, style_of(plan, which, can_be_lost),
                               context->limits->gather_bytes, context->limits->batch_bytes / 4, give_gathered,
                               to, &context->why});
}

void emitter_init(emitter *self, stage_context *context, output_writer *const *writers, bool can_be_lost)
{
    const output_plan *output = &context->plan->output;
    *self = (emitter){context, .encoder = format_encoder_new(&output->format, output->packing)};
    memcpy((void *)self->writers, (const void *)writers, sizeof self->writers);
    for (int which = 0; which < STREAM_COUNT; which++)
        start_gathering(self, (stream)which, can_be_lost);
}

void emitter_free(emitter *self)
{
    for (int which = 0; which < STREAM_COUNT; which++) {
        buffer_release(self->frames[which]);
        if (self->gathered[which].gatherer)
            self->gathered[which].gatherer->release(self->gathered[which].gatherer);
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

static bool gather_rows(void *stage, group *rows)
{
    emitter *self = stage;
    row_gatherer *gatherer = self->gathered[STREAM_ROWS].gatherer;
    return self->context->muted || gatherer->add(gatherer, group_field(rows, FIELD_ROW), rows->count);
}

record_sink emitter_rows(emitter *self)
{
    if (self->gathered[STREAM_ROWS].gatherer)
        return (record_sink){self, gather_rows, NULL};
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
    bool is_gathered = self->gathered[STREAM_ROWS].gatherer;
    return self->encoder->finish_rows && !is_gathered ? (record_sink){self, finish_rows, NULL} : next;
}

static bool take_lines(void *stage, stream which, selection records, size_t field)
{
    emitter *self = stage;
    row_gatherer *gatherer = self->gathered[which].gatherer;
    if (!gatherer || self->context->muted)
        return write_field(self, which, records, field, true);
    span rows[GROUP_ROWS];
    for (size_t i = 0; i < records.count; i++)
        rows[i] = group_field(records.records, field)[records.picks[i]];
    return gatherer->add(gatherer, rows, records.count);
}

line_sink emitter_lines(emitter *self)
{
    return (line_sink){self, take_lines};
}

bool emitter_end_unit(emitter *self, bool ok, unit_receipt *receipt)
{
    for (int which = 0; which < STREAM_COUNT; which++) {
        output_writer *writer = self->writers[which];
        row_gatherer *gatherer = self->gathered[which].gatherer;
        ok = gatherer ? gatherer->end_unit(gatherer, ok) : ok && flush(self, (stream)which);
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
    row_gatherer *gatherer = self->gathered[STREAM_ROWS].gatherer;
    if (gatherer && !gatherer->close(gatherer))
        return false;
    for (int which = 0; which < STREAM_COUNT; which++)
        if (self->writers[which]->close &&
            !self->writers[which]->close(self->writers[which], &self->context->why))
            return false;
    return true;
}
