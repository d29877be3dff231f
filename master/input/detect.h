/* Chooses a table's separator and its rule for quotes. */
#pragma once

#include "master/input/preview.h"

/* The dialect for a file whose text tells nothing: by the options, else by its name. */
dialect detect_default(const input_options *options, const char *path);

/* Drops Excel's `sep=;` line, if the text starts with one, and gives its separator. */
bool detect_separator_line(preview *front, uint8_t *separator);

/* Drops nothing. `declared` is the separator that the file gave, or NULL. */
dialect detect_dialect(preview *front, const table_request *request, const uint8_t *declared);

/* How many fields the rows of a file may have, given its first data row. */
uint32_t detect_most_fields(uint32_t columns, const row_extent *first_row);
