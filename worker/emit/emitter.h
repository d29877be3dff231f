/* Where a lane writes the unit that it is working on: frames for the collector, a part of a folder or,
 * embedded, the output file itself. */
#pragma once

#include "proto/wire/record.h"

typedef struct lane lane;

typedef struct {
    uint64_t unit;
    bool muted; /* an earlier epoch committed this unit, so its rows are only counted */
    uint64_t bytes_sent, rows_mapped, rows_out;
    buffer *frames[STREAM_COUNT];
    compressor *packer;
    uint64_t next_offset; /* in the output file, for rows that are in order */
    char *part_name;      /* while a part is open */
    int part_fd;
    bool part_is_named; /* to the master */
    uint64_t part_bytes;
} outlet;

void outlet_begin(lane *self, uint64_t unit, bool muted);
/* Sends what is left, and then that the unit is done. */
bool outlet_finish(lane *self);
bool outlet_close_part(lane *self);
void outlet_free(outlet *out);

/* The stream's frame, with room for `size` more bytes; NULL on failure. Add whole rows to it. */
buffer *outlet_frame(lane *self, stream which, size_t size);
/* Writes one field of each record, with a line feed after it if asked. */
bool outlet_write(lane *self, stream which, selection rows, size_t field, bool add_line_feed);
