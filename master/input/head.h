/* Looks at the rows at the front of a source, and drops those that no chunk will hold. */
#pragma once

#include "master/input/source.h"
#include "master/input/table.h"

/* A search looks at no row that starts this far on, however few came before it. */
#define HEAD_SEARCH_BYTES (4 * MIB)

/* After a failure it has no more rows, so that callers need to check `failed` only at the end. */
typedef struct {
    source *text; /* borrowed */
    size_t row_limit_bytes;
    failure *why;
    bool failed;
    uint64_t line;    /* of the first byte not dropped */
    uint64_t skipped; /* empty rows and titles dropped */
    uint32_t *ends;   /* of the fields of the row last seen, up to SCANNER_ROW_FIELDS */
    size_t end_count;
} head;

/* A dialect whose rows are physical lines, blank if they hold only spaces. */
dialect dialect_of_lines(const input_options *options);

/* The row at offset `at` of the look-ahead, or false at the end. One over the limit is ROW_UNFINISHED. */
bool head_peek(head *front, const dialect *format, uint32_t at, row_extent *row);
span head_row_text(const head *front, const row_extent *row);
/* Whether a row is blank or a comment. */
bool head_row_is_empty(const head *front, const dialect *format, const row_extent *row);
/* The value of a field of the row last seen. It lasts until `scratch` or the head is next used. */
span head_field_value(const head *front, const dialect *format, const row_extent *row, size_t field,
                      bytes *scratch);

void head_drop(head *front, size_t size);
void head_drop_lines(head *front, uint64_t count);
/* Drops blank and comment rows, and gives the row after them, or false at the end. */
bool head_first_row(head *front, const dialect *format, row_extent *row);

/* Puts the file, and the line of offset `at`, before the reason in `why`. Returns false. */
bool head_fail_at(head *front, size_t at);
/* The same, for a row over the limit. */
bool head_fail_too_long(head *front, const dialect *format, const row_extent *row);
/* Fails unless the row last seen can set a table's columns. */
bool head_check_columns(head *front, const dialect *format, const row_extent *row);

void head_free(head *front);
