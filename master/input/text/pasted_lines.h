/* Tells files of tagged lines from ones pasted from a web page, and gives those their tabs back. */
#pragma once

#include "master/input/preview.h"

#include <stdatomic.h>

/* What the files of one table have shown so far. */
typedef struct {
    atomic_bool has_text, has_tag, has_warned;
} tags_seen;

/* Returns the preview's stream if its lines can be read as they are, else one that has taken it over. */
byte_stream *pasted_lines_open(preview *front, const table_request *request, tags_seen *seen);
