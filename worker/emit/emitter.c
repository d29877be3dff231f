#include "worker/emit/emitter.h"

#include "storage/local/file.h"
#include "worker/run/lane.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* False if the part was not stored whole: network storage reports a full disk only now. */
static bool close_part(outlet *out)
{
    bool ok = !out->part_name || out->part_fd < 0 || close(out->part_fd) == 0;
    free(out->part_name);
    out->part_name = NULL;
    out->part_is_named = false;
    out->part_bytes = 0;
    return ok;
}

void outlet_begin(lane *self, uint64_t unit, bool muted)
{
    outlet *out = &self->out;
    out->unit = unit;
    out->muted = muted;
    out->bytes_sent = out->rows_mapped = out->rows_out = 0;
    for (int which = 0; which < STREAM_COUNT; which++)
        if (out->frames[which])
            out->frames[which]->size = 0;
}

void outlet_free(outlet *out)
{
    close_part(out);
    for (int which = 0; which < STREAM_COUNT; which++)
        buffer_release(out->frames[which]);
    compressor_free(out->packer);
}

static bool fail_part(lane *self)
{
    return fail(&self->why, STATUS_SYSTEM, "cannot write a part in %s: %m",
                show_path((const char *)self->run->plan->parts_folder.data).text);
}

bool outlet_close_part(lane *self)
{
    return close_part(&self->out) || fail_part(self);
}

/* The name holds the epoch, so a worker that was given up for dead cannot touch another's part. */
static bool open_part(lane *self)
{
    const job_run *run = self->run;
    outlet *out = &self->out;
    int folder = shared_folder_open(run->settings, &run->plan->parts_folder, &self->why);
    if (folder < 0)
        return false;
    out->part_name =
        string_printf("%" PRIu32 "-%zu-%" PRIx64, run->start->epoch, run->phases_begun, out->unit);
    out->part_fd = openat(folder, out->part_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool ok = (out->part_fd >= 0 && file_write(out->part_fd, bytes_span(&run->plan->output.header))) ||
              fail_part(self);
    close(folder);
    return ok;
}

static bool write_part(lane *self, span rows)
{
    self->out.part_bytes += rows.size;
    return (self->out.part_name || open_part(self)) &&
           (file_write(self->out.part_fd, rows) || fail_part(self));
}

static bool write_file(lane *self, span rows)
{
    const worker_settings *settings = self->run->settings;
    outlet *out = &self->out;
    uint64_t offset = self->run->plan->output.ordered ? out->next_offset
                                                      : output_file_claim(settings->rows_file, rows.size);
    out->next_offset = offset + rows.size;
    return output_file_write_at(settings->rows_file, offset, rows) ||
           fail(&self->why, STATUS_SYSTEM, "cannot write to %s: %m", show_path(settings->rows_path).text);
}

static bool send_frame(lane *self, stream which, buffer *frame)
{
    self->out.bytes_sent += frame->size;
    /* Credit counts the bytes that a frame holds, so one that is mostly empty must not travel. */
    return post_send(self->run->office, TO_MASTER,
                     (message){.kind = MESSAGE_OUTPUT,
                               .unit = self->out.unit,
                               .output = which,
                               .payload = buffer_tighten(frame)});
}

static bool flush(lane *self, stream which)
{
    const job *plan = self->run->plan;
    outlet *out = &self->out;
    buffer *frame = out->frames[which];
    if (!frame || !frame->size)
        return true;
    out->frames[which] = NULL;
    if (which != STREAM_ROWS)
        return send_frame(self, which, frame);
    if (!out->packer)
        out->packer = compressor_new(plan->output.packing);
    frame = compressor_run(out->packer, frame);
    if (!plan->parts_folder.size && !self->run->settings->rows_file)
        return send_frame(self, which, frame);
    bool ok = (plan->parts_folder.size ? write_part : write_file)(self, buffer_span(frame));
    buffer_release(frame);
    return ok;
}

buffer *outlet_frame(lane *self, stream which, size_t size)
{
    buffer **frame = &self->out.frames[which];
    if (*frame && (*frame)->capacity - (*frame)->size >= size)
        return *frame;
    if (!flush(self, which))
        return NULL;
    lane_will_hold(self, size);
    size_t usual = size_min(self->run->plan->frame_bytes, self->run->limits.batch_bytes * 2);
    buffer_grow(frame, size_max(size, buffer_fit(which == STREAM_ROWS ? usual : usual / 4)));
    return *frame;
}

ROW_LOOP bool outlet_write(lane *self, stream which, selection rows, size_t field, bool add_line_feed)
{
    const span *values = group_field(rows.records, field);
    for (size_t i = 0; i < rows.count && !self->out.muted;) {
        buffer *frame = outlet_frame(self, which, values[rows.picks[i]].size + 1);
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

bool outlet_finish(lane *self)
{
    outlet *out = &self->out;
    for (int which = 0; which < STREAM_COUNT; which++)
        if (!flush(self, (stream)which))
            return false;
    message done = {.kind = MESSAGE_DONE,
                    .unit = out->unit,
                    .bytes = out->bytes_sent,
                    .rows_mapped = out->rows_mapped,
                    .rows_out = out->rows_out};
    if (out->part_name && !out->part_is_named)
        done.text = bytes_copy(span_of(out->part_name));
    out->part_is_named = out->part_name != NULL;
    /* A worker that can be lost needs a part for each unit. The embedded one goes on writing after it has
     * named it. */
    if ((!self->run->settings->embedded || out->part_bytes >= PART_BYTES) && !outlet_close_part(self)) {
        bytes_free(&done.text);
        return false;
    }
    return post_send(self->run->office, TO_MASTER, done);
}
