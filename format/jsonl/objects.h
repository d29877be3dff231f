/* Gives the columns of a group of JSON objects. */
#pragma once

#include "format/format.h"
#include "format/jsonl/members.h"

/* Zeroed but for `settings`, it is ready. */
typedef struct {
    const reader_settings *settings;
    const json_member *members; /* each row's in order; a name's number is its column */
    size_t count;
    uint32_t first[GROUP_ROWS + 1];
    bool is_compact[GROUP_ROWS];

    /* A row of nulls with a separator after each, and where each starts. */
    bytes nulls;
    uint32_t *null_starts;
} json_objects;

/* As a row_reader's vector() and render(). The second is false where render_vectors() would be quicker. */
void objects_vector(const json_objects *rows, size_t column, span *values);
bool objects_render(json_objects *rows, column_run run, span *slots);
void objects_free(json_objects *rows);
