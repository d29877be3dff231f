/* Turns rows into records. Where the output would have a row's bytes as they are, a slot only points to them.
 */
#pragma once

#include "worker/run/lane.h"

typedef struct {
    const uint8_t *text;
    uint64_t position; /* of the text */
    const uint32_t *ends;
    size_t count;
    uint32_t start[GROUP_ROWS]; /* of the first field */
    uint32_t first[GROUP_ROWS]; /* the index in `ends` of that field's end */
    uint32_t fields[GROUP_ROWS];
    bool irregular[GROUP_ROWS]; /* it is short, or has a field that must be written anew */
    bool any_irregular;
} good_rows;

/* `records` is prepared for the table's width. It stays valid while the text does, until the next call. */
bool slots_fill(lane *self, const table_plan *table, const chunk_file *file, const good_rows *rows,
                group *records);
