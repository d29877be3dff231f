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
    uint8_t tag;            /* 'A' or 'B' for tagged lines, which have two columns; else 0 */
    uint32_t added_columns; /* the last of `columns`, which no file holds */
    bool has_constants;     /* some file may lack some column */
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

#define NO_FIELD UINT32_MAX

/* The value, in every row, of a column that a file does not hold. */
typedef struct {
    uint32_t column;
    bytes value;
} file_constant;

typedef struct {
    stored_file stored;
    uint32_t most_fields; /* see row_width */
    /* The field that holds each of the table's columns but the added ones, or NO_FIELD. NULL if they are all
     * there, in order. */
    uint32_t *order;
    size_t order_count;
    file_constant *constants;
    size_t constant_count;
} input_file;

/* How many of a table's own `columns` the file holds. */
uint32_t input_file_width(const input_file *file, uint32_t columns);
/* Empty for a column that has no value. It has SLACK_BYTES after it. */
span input_file_constant(const input_file *file, size_t column);
void input_file_free(input_file *file); /* all but its name */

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
