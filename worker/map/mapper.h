/* The map stage: turns a chunk's rows into records, whatever their format. */
#pragma once

#include "format/row_keys.h"
#include "proto/plan/chunk.h"
#include "worker/map/row_sieve.h"
#include "worker/stage/context.h"
#include "worker/stage/sink.h"

/* Zeroed but for the first four members, it is ready. */
typedef struct {
    stage_context *context;
    range_reader *files;
    line_sink rejects;
    scratch_file *scratch;

    row_reader *reader; /* of `table`, once one has been read */
    size_t table;
    row_sieve sieve;
    key_maker keys;
    arena made;
    group records;
} mapper;

/* Which table a phase reads. */
typedef struct {
    size_t table;
    bool judges_all; /* as in reader_settings */
} map_input;

/* Whether the counts and sizes in a chunk from the network suit the table and the text. */
bool mapper_accepts(const table_format *table, const chunk *rows);
bool mapper_read(mapper *self, map_input input, const chunk *rows, record_sink out);
/* Whether this worker may open the file, and finds it as the master does. */
bool mapper_can_read(mapper *self, const stored_file *file);
bool mapper_survey(mapper *self, map_input input, const input_file *file, survey *range);
void mapper_free(mapper *self); /* it can still be used */
