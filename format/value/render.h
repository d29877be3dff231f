/* Turns values of any type into the bytes that the output has for them: a delimited field, a member of a JSON
 * object, or a cell. A row is these pieces with output_separator() between them. */
#pragma once

#include "format/format.h"

/* Replaces each value with its piece of output column `column`. */
void render_values(const output_format *output, size_t column, const column_type *type, span *values,
                   size_t count, arena *made);
/* The same for a table's values, which its options help to read where the column has a type. */
void render_table_values(const reader_settings *settings, size_t column, const column_type *type,
                         span *values, size_t count, arena *made);
/* Makes a slot of each row's pieces. Column i's are `count` spans from pieces[i * count] on. */
void render_join(const output_format *output, const span *pieces, size_t columns, size_t count, arena *made,
                 span *slots);
/* A row_reader's render() for `count` rows, by way of its vector(). */
void render_vectors(row_reader *reader, const reader_settings *settings, column_run run, size_t count,
                    span *slots);
/* Appends the piece for a text that no table has, or for NULL_VALUE. It needs no slack, and its kind is
 * TYPE_TEXT or TYPE_JSON. */
void render_constant(const output_format *output, size_t column, type_kind kind, span text, bytes *to);

/* The working memory that rendering takes for each row, however short its values are. */
size_t render_overhead_bytes(const output_format *output, column_run run);
