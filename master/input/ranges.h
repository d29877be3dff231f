/* Cuts a plain file into chunks without reading it. Workers survey its ranges side by side, each from a guess
 * at its first row, and a range becomes a chunk once the one before it ends at that guess. */
#pragma once

#include "proto/wire/message.h"

/* Zeroed, it has no file. */
typedef struct {
    file_section rest;   /* from the confirmed start of a row to the end of the file */
    uint64_t base, step; /* range i has the rows that start from base + i * step on */
    uint64_t first, issued;
    struct pending_survey *window; /* ranges `first` to `issued`, as a ring */
    size_t window_size;
    uint64_t last_id;
} range_cutter;

void ranges_begin(range_cutter *cutter, file_section whole, uint64_t step_bytes, size_t surveys_at_once);
void ranges_drop(range_cutter *cutter);

static inline bool ranges_are_left(const range_cutter *cutter)
{
    return cutter->rest.size != 0;
}

/* Fills in a survey that is due. It borrows the file. */
bool ranges_next_survey(range_cutter *cutter, survey_message *request);
void ranges_take_answer(range_cutter *cutter, const survey *answer);
/* False while the next range is not confirmed. */
bool ranges_next_chunk(range_cutter *cutter, file_section *next);
