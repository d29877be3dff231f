/* Chooses a table's dialect: each candidate is tried on its first rows, and the one that fits is taken. */
#pragma once

#include "master/input/text/first_rows.h"

typedef struct {
    dialect format;
    long_dialect rewritten; /* if it has a separator, the text is in this, and `format` is what it becomes */
    rows_verdict rows;
} detected_dialect;

/* The dialect for a file whose text tells nothing: by the options, else by its name. */
dialect detect_default(const input_options *options, const char *path);

/* Drops Excel's `sep=;` line, if the text starts with one, and gives its separator. */
bool detect_separator_line(preview *front, uint8_t *separator);

/* Drops nothing. `declared` is the separator that the file gave, or NULL. */
detected_dialect detect_dialect(preview *front, const table_request *request, const uint8_t *declared);
