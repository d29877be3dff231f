/* An epoch's chunks, table after table. While one table is being handed out, the next is already being read.
 */
#pragma once

#include "master/input/feed.h"
#include "master/input/ranges.h"
#include "proto/phase.h"

typedef struct {
    feed_settings feed;
    uint64_t range_bytes;
} supply_settings;

/* Zeroed but for the first four members, it is stopped. */
typedef struct {
    const job *plan;
    table *const *tables;
    const supply_settings *settings; /* by table */
    size_t surveys_at_once;

    feed *feeds[MAX_TABLES];
    size_t table;
    range_cutter cutter;
    uint64_t taken_bytes; /* of this table */
    uint64_t skipped_rows[MAX_TABLES];
} supply;

/* Starts on the table that this phase reads. */
void supply_begin(supply *chunks, size_t phase_index);
void supply_stop(supply *chunks);
/* FEED_WAIT may mean that ranges_next_survey() has a survey to send. */
feed_result supply_next(supply *chunks, chunk *next, failure *why);
double supply_progress(const supply *chunks);
