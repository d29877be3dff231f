#include "worker/run/collector_writer.h"

typedef struct {
    output_writer base;
    outbox *box;
    stream which;
    uint64_t sent_bytes;
} collector_writer;

static bool send_frame(output_writer *base, uint64_t unit, uint64_t offset, buffer *frame, failure *why)
{
    (void)offset, (void)why;
    collector_writer *self = (collector_writer *)base;
    self->sent_bytes += frame->size;
    /* Credit counts the bytes that a frame holds, so one that is mostly empty must not travel. */
    return outbox_send(
        self->box, TO_MASTER,
        (message){.kind = MESSAGE_OUTPUT, .payload = buffer_tighten(frame), .output = {unit, self->which}});
}

static bool end_unit(output_writer *base, unit_receipt *receipt, failure *why)
{
    (void)why;
    collector_writer *self = (collector_writer *)base;
    receipt->sent_bytes += self->sent_bytes;
    self->sent_bytes = 0;
    return true;
}

static void release(output_writer *base)
{
    free(base);
}

output_writer *collector_writer_new(outbox *box, stream which)
{
    collector_writer *self = allocate(1, sizeof *self);
    *self = (collector_writer){{send_frame, end_unit, NULL, release}, box, .which = which};
    return &self->base;
}
