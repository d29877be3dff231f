/* Gathers rows into columns, and makes frames of them.
 *
 * A frame is what a Parquet output travels in until it has its place in a file: a row group with a summary of
 * its chunks, or else rows that were too few for one. */
#pragma once

#include "format/layout.h"
#include "format/parquet/thrift.h"
#include "format/parquet/write/chunk_writer.h"

enum { ROW_GROUP_ROWS = 128 * 1024 };

typedef struct {
    const output_format *output;
    size_t limit_bytes;
    column_values *columns;
    size_t rows, held_bytes, row_overhead_bytes;
    size_t last_frame_bytes;
    chunk_writer writer;
} row_group;

void row_group_init(row_group *self, const output_format *output, compression packing, size_t memory_bytes);
void row_group_clear(row_group *self);
void row_group_free(row_group *self);

/* Takes rows of cells, at most GROUP_ROWS, until it is full, and lowers *count to how many it took. */
bool row_group_add(row_group *self, const span *rows, size_t *count, failure *why);

static inline bool row_group_is_full(const row_group *self)
{
    return self->rows >= ROW_GROUP_ROWS || self->held_bytes >= self->limit_bytes;
}

/* Empties it into a frame. It must have rows. */
buffer *row_group_finish(row_group *self);

/* Adds to a frame of loose rows, which may be NULL. */
void frame_add_rows(buffer **frame, const span *rows, size_t count);
void frame_end_rows(buffer **frame);

typedef struct {
    uint64_t rows; /* of a row group; 0 for loose rows */
    span pages;
    thrift_reader rest; /* the summaries, or the loose rows */
} frame_parts;

frame_parts frame_open(span frame);
chunk_summary frame_next_chunk(frame_parts *frame);
/* Takes up to GROUP_ROWS loose rows, and returns how many. */
size_t frame_next_rows(frame_parts *frame, span *rows);
