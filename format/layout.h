/* How the bytes of a table, of one of its files and of the output are laid out. */
#pragma once

#include "format/text/row.h"
#include "storage/storage.h"

typedef enum { FORMAT_TEXT, FORMAT_TAGGED, FORMAT_COUNT } format_kind;

typedef struct {
    format_kind kind;
    uint32_t columns;
    dialect dialect;
    bool pad;
    uint8_t tag; /* 'A' or 'B' for tagged lines, which have two columns; else 0 */
} table_format;

typedef struct {
    uint32_t columns;
    dialect dialect; /* QUOTING_RFC, or QUOTING_NONE for bare values */
    bool crlf;
    bool quote_empty_row; /* write a row of one empty field as two quotes */
} output_format;

static inline span output_line_end(const output_format *output)
{
    return span_of(output->crlf ? "\r\n" : "\n");
}

typedef struct {
    stored_file stored;
    uint32_t most_fields; /* see row_width */
    uint32_t *order;      /* the field that holds each of the table's columns; NULL if they are in order */
    size_t order_count;
} input_file;

/* A position is a file's index in its table, then an offset in that file's text. */
enum { POSITION_OFFSET_BITS = 44, MAX_FILES = 1000000 };

static inline uint64_t position_offset(uint64_t position)
{
    return position & (((uint64_t)1 << POSITION_OFFSET_BITS) - 1);
}

/* Whole rows of one file. */
typedef struct {
    input_file file;
    uint64_t position; /* of its first byte; the same in every epoch */
    uint64_t first_line, size;
} file_section;

/* Asks for the whole rows of a byte range: from the first that starts in it to the last. Only the text before
 * a range can say where its first row starts, so unless that is exact, the answer's is a guess, or NO_OFFSET.
 */
typedef struct {
    uint64_t id, start, end;
    uint64_t lines; /* in the answer */
    bool is_exact;
} survey;
