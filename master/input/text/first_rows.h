/* What the rows under a header say: how well a dialect fits them, and whether the header is one. */
#pragma once

#include "master/input/text/header.h"

typedef enum {
    FIT_BAD,     /* there is a bad row */
    FIT_LITERAL, /* text follows a closing quote */
    FIT_PADDED,  /* --pad excuses a row */
    FIT_EXACT,
} row_fit;

typedef struct {
    row_fit fit;
    uint32_t good_rows;     /* before the first bad one */
    bool has_escaped_quote; /* in a quoted field */
    bool has_row_names;     /* R's, which the header has no name for */
    bool lacks_a_name;      /* every row is one field longer than the header, and not as R writes them */
} rows_verdict;

/* Without a header, `header` is the first row. */
rows_verdict first_rows_judge(preview *front, const dialect *format, const input_options *options,
                              const row_extent *header);
/* Whether no name is a number, and some column holds only numbers. */
bool first_rows_show_header(preview *front, const dialect *format, const row_extent *header,
                            bool has_row_names);
/* Whether the text has escapes as databases write them, and no other backslash. */
bool first_rows_seem_escaped(span text);
/* Moves past a rule of dashes under the header, if there is one. */
uint32_t first_rows_start(preview *front, const dialect *format, const row_extent *header);

/* How many fields the rows of a file may have, given its first data row. */
uint32_t first_rows_most_fields(uint32_t columns, const row_extent *first_row);
