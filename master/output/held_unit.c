#include "master/output/held_unit.h"

#include <stdlib.h>

typedef struct held_frame {
    stream which;
    buffer *frame;
} held_frame;

typedef struct {
    uint32_t which, size;
} spilled_header;

static size_t frame_cost(const buffer *frame)
{
    return frame->capacity + KIB;
}

held_unit held_unit_new(holding *room, uint64_t unit)
{
    return (held_unit){room, unit, .later_frames.folder = room->temp_dir};
}

static void drop_frames(held_unit *held)
{
    for (size_t i = 0; i < held->frame_count; i++) {
        held->room->free_bytes += frame_cost(held->frames[i].frame);
        buffer_release(held->frames[i].frame);
    }
    held->frame_count = 0;
    temp_file_close(&held->later_frames);
}

void held_unit_free(held_unit *held)
{
    drop_frames(held);
    free(held->frames);
    bytes_free(&held->receipt.part_name);
}

bool held_unit_add(held_unit *held, stream which, buffer *frame, failure *why)
{
    if (!held->later_frames.is_open && frame_cost(frame) <= held->room->free_bytes) {
        held->room->free_bytes -= frame_cost(frame);
        APPEND(held->frames, held->frame_count) = (held_frame){which, frame};
        return true;
    }
    spilled_header header = {which, (uint32_t)frame->size};
    bool ok = temp_file_append(&held->later_frames, (span){(const uint8_t *)&header, sizeof header}, why) &&
              temp_file_append(&held->later_frames, buffer_span(frame), why);
    buffer_release(frame);
    return ok;
}

bool held_unit_drain(held_unit *held, frame_writer *write, void *context, failure *why)
{
    bool ok = true;
    for (size_t i = 0; ok && i < held->frame_count; i++)
        ok = write(context, held->frames[i].which, buffer_hold(held->frames[i].frame), why);
    spilled_header header;
    for (uint64_t at = 0; ok && at < held->later_frames.size; at += sizeof header + header.size) {
        if (!temp_file_read(&held->later_frames, &header, sizeof header, at, why))
            return false;
        buffer *frame = buffer_new(header.size);
        ok = temp_file_read(&held->later_frames, frame->data, frame->size = header.size, at + sizeof header,
                            why) &&
             write(context, (stream)header.which, buffer_hold(frame), why);
        buffer_release(frame);
    }
    drop_frames(held);
    return ok;
}
