/* The emit stage: gathers a unit's rows and side lines into frames, and hands those to their writers. */
#pragma once

#include "format/columnar.h"
#include "worker/stage/context.h"
#include "worker/stage/sink.h"

/* A stream whose format stores columns. */
typedef struct {
    row_gatherer *gatherer; /* NULL for any other */
    output_format format;
    stage_context *context;
    output_writer *writer;
} gathered_stream;

typedef struct {
    stage_context *context;
    output_writer *writers[STREAM_COUNT];
    row_encoder *encoder;
    buffer *frames[STREAM_COUNT];
    gathered_stream gathered[STREAM_COUNT];
    uint64_t next_offset;
    record_sink after_finishing;
} emitter;

/* Takes over a writer for each stream. It must not move afterwards. */
void emitter_init(emitter *self, stage_context *context, output_writer *const *writers, bool can_be_lost);
void emitter_free(emitter *self);

/* `offset` is where the unit's rows go in a sorted file, or NO_OFFSET. */
void emitter_begin_unit(emitter *self, uint64_t offset);
/* Ends a unit that failed too. Fills a zeroed receipt, whose name must be freed either way. */
bool emitter_end_unit(emitter *self, bool ok, unit_receipt *receipt);
/* After the last unit. */
bool emitter_close(emitter *self);

/* Takes rows that the format has finished. */
record_sink emitter_rows(emitter *self);
/* Takes the last join's results, and gives them to `next` once the format has finished them. */
record_sink emitter_finishing(emitter *self, record_sink next);
line_sink emitter_lines(emitter *self);
