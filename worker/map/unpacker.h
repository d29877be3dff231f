/* Reads a compressed file, and cuts its text into sections as the master would have. */
#pragma once

#include "format/cutter.h"
#include "worker/stage/context.h"

typedef struct {
    cutter rows;
    file_section section; /* with `text`, what unpacker_next() gave */
    buffer *text;
} unpacker;

/* Borrows all. Close it after a failure too. */
bool unpacker_open(unpacker *self, stage_context *context, range_reader *files, const table_format *table,
                   const file_section *packed);
/* Leaves `text` NULL at the end. */
bool unpacker_next(unpacker *self, failure *why);
void unpacker_close(unpacker *self);
