/* The frames of a unit that is not committed yet. */
#pragma once

#include "common/base/buffer.h"
#include "proto/plan/job.h"
#include "storage/local/file.h"

/* What all held units share. */
typedef struct {
    size_t free_bytes;
    const char *temp_dir;
} holding;

typedef struct {
    holding *room;
    uint64_t unit, received_bytes;
    unit_receipt receipt; /* of rows that the worker wrote itself */
    struct held_frame *frames;
    size_t frame_count;
    temp_file later_frames; /* once memory has run out */
} held_unit;

held_unit held_unit_new(holding *room, uint64_t unit);
void held_unit_free(held_unit *held);

/* Both this and a frame_writer take over the frame. */
bool held_unit_add(held_unit *held, stream which, buffer *frame, failure *why);
typedef bool frame_writer(void *context, stream which, buffer *frame, failure *why);
/* Passes on the frames in the order in which they came. */
bool held_unit_drain(held_unit *held, frame_writer *write, void *context, failure *why);
