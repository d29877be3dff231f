/* Looks at the rows at the front of a stream, and drops those that no chunk will hold. */
#pragma once

#include "format/text/furniture.h"
#include "master/input/table.h"
#include "storage/byte_stream.h"

/* A search looks at no row that starts this far on, however few came before it. */
#define PREVIEW_SEARCH_BYTES (4 * MIB)

/* After a failure it has no more rows, so that callers need to check `failed` only at the end. */
typedef struct {
    byte_stream *text; /* borrowed */
    size_t row_limit_bytes;
    failure *why;
    bool failed;
    uint64_t line;    /* of the first byte not dropped */
    uint64_t skipped; /* empty rows and titles dropped */
    uint32_t *ends;   /* of the fields of the row last seen, up to SCANNER_ROW_FIELDS */
    size_t end_count;
} preview;

/* A dialect whose rows are physical lines, blank if they hold only spaces. */
dialect dialect_of_lines(const input_options *options);

/* The row at offset `at` of the look-ahead, or false at the end. One over the limit is ROW_UNFINISHED. */
bool preview_peek(preview *front, const dialect *format, uint32_t at, row_extent *row);
span preview_row_text(const preview *front, const row_extent *row);
/* Whether a row is blank or a comment. */
bool preview_row_is_empty(const preview *front, const dialect *format, const row_extent *row);
/* The value of a field of the row last seen. It lasts until `scratch` or the preview is next used. */
span preview_field_value(const preview *front, const dialect *format, const row_extent *row, size_t field,
                         bytes *scratch);

header_mark preview_mark_header(const preview *front, const dialect *format,
                                const row_extent *row); /* last seen */
uint64_t preview_line_at(const preview *front, size_t at);
/* A stream of the bytes that are not dropped, which drops none. */
byte_stream *preview_copy_open(preview *front);

void preview_drop(preview *front, size_t size);
void preview_drop_lines(preview *front, uint64_t count);
/* Drops blank and comment rows, and gives the row after them, or false at the end. */
bool preview_first_row(preview *front, const dialect *format, row_extent *row);

/* Puts the file, and the line of offset `at`, before the reason in `why`. Returns false. */
bool preview_fail_at(preview *front, size_t at);
/* The same, for a row over the limit. */
bool preview_fail_too_long(preview *front, const row_extent *row);
/* Fails unless the row last seen can set a table's columns. */
bool preview_check_columns(preview *front, const dialect *format, size_t place, const row_extent *row);

void preview_free(preview *front);
