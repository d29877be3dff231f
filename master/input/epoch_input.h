/* An epoch's chunks, table after table. While one table is being handed out, the next is already being read.
 */
#pragma once

#include "master/input/chunker.h"
#include "master/input/ranges.h"
#include "proto/plan/phase.h"

typedef struct {
    chunker_settings chunker;
    uint64_t range_bytes;
} input_settings;

/* Zeroed but for the first four members, it is stopped. */
typedef struct {
    const job *plan;
    table *const *tables;
    const input_settings *settings; /* by table */
    size_t surveys_at_once;

    chunker *chunkers[MAX_TABLES];
    size_t table;
    range_cutter cutter;
    uint64_t taken_bytes; /* of this table */
    uint64_t skipped_rows[MAX_TABLES], filtered_rows[MAX_TABLES];
} epoch_input;

/* Starts on the table that this phase reads. */
void epoch_input_begin(epoch_input *chunks, size_t phase_index);
void epoch_input_stop(epoch_input *chunks);
/* CHUNKER_WAIT may mean that ranges_next_survey() has a survey to send. */
chunker_result epoch_input_next(epoch_input *chunks, chunk *next, failure *why);
double epoch_input_progress(const epoch_input *chunks);
