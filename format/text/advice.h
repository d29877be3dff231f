/* Names an option for a bad row, but only one that would read the row rightly. */
#pragma once

#include "format/text/row.h"

typedef enum { ENDING_NONE, ENDING_LF, ENDING_CRLF, ENDING_CR } line_ending;

typedef struct {
    const dialect *format;
    row_width width;
    uint32_t place;           /* of the table, as --for has it */
    line_ending usual_ending; /* of the file's rows; none if short rows cannot be padded */
    bool is_last;             /* of the file's rows */
} row_setting;

line_ending row_ending(span text, const row_extent *row);
/* Whether a row that is bad, or has text after a closing quote, is well formed once backslashes escape. */
bool advice_needs_backslash(const row_setting *setting, span text, const row_extent *row);
/* Adds to the cause that is in `why`. */
void advice_add(const row_setting *setting, span text, const row_extent *row, failure *why);
