/* Gives the fields of a group of rows. Where the output would have a row's bytes as they are, a field only
 * points to them. */
#pragma once

#include "format/format.h"

typedef struct {
    const dialect *format;
    const input_file *file;
    const uint32_t *order; /* the file's */
    arena *made;
    const uint8_t *text;
    const uint32_t *ends;
    size_t count;
    uint32_t start[GROUP_ROWS]; /* of the first field */
    uint32_t first[GROUP_ROWS]; /* the index in `ends` of that field's end */
    uint32_t fields[GROUP_ROWS];
    bool irregular[GROUP_ROWS]; /* it is short, or has a field that must be written anew */
    bool any_irregular;

    /* The text with the output's separators, once a field has needed it. */
    const uint8_t *converted;
    bool converted_is_clean;
} good_rows;

/* As a row_reader's values(), vector() and render(). */
void fields_values(const good_rows *rows, size_t column, span *values);
void fields_vector(const good_rows *rows, size_t column, span *values);
void fields_render(good_rows *rows, const dialect *out, size_t column, size_t count, span *slots);
/* A shorter way to cells of strings: a copy of the rows, with each field's size where its separator was.
 * False if some field is not that simple. */
bool fields_as_cells(const good_rows *rows, const output_format *output, column_run run, span *slots);
