/* How the bytes of a table, of one of its files and of the output are laid out. */
#pragma once

#include "format/text/advice.h"
#include "format/text/furniture.h"
#include "format/value/column.h"
#include "storage/codec/compress.h"
#include "storage/storage.h"

typedef enum { FORMAT_TEXT, FORMAT_TAGGED, FORMAT_JSONL, FORMAT_PARQUET, FORMAT_COUNT } format_kind;

/* Whether a format names its columns in each row or gives them types, and so has them described. */
static inline bool format_is_typed(format_kind kind)
{
    return kind >= FORMAT_JSONL;
}

const char *format_name(format_kind kind); /* for messages */

typedef enum { KEY_AS_TEXT, KEY_AS_NUMBER, KEY_AS_TIME } key_form;

/* A column of a table or of the output. In JSON output, TYPE_JSON takes each value as its own type has it. */
typedef struct {
    bytes name;
    bytes label; /* in JSON Lines, the "name": that goes before a value */
    column_type type;
    key_form form;  /* in a key */
    bool is_needed; /* the job reads it */
    bool is_path;   /* as user.id is: where no member has the name, its dots reach into objects */
} table_column;

void table_columns_free(table_column *columns, size_t count);

/* Neighbouring columns of a table, and in a typed output the column that the first of them becomes. */
typedef struct {
    uint32_t column, count, output;
} column_run;

typedef struct {
    format_kind kind;
    uint32_t columns;
    dialect dialect;
    bool pad;
    uint8_t tag;             /* 'A' or 'B' for tagged lines, which have two columns; else 0 */
    uint32_t added_columns;  /* the last of `columns`, which no file holds */
    bool has_constants;      /* some file may lack some column */
    table_column *described; /* may be none, for text whose keys are compared as text */
    size_t described_count;
    uint32_t place; /* as --for has it */
} table_format;

typedef struct {
    uint32_t columns;
    dialect dialect; /* QUOTING_RFC, or QUOTING_NONE for bare values */
    bool crlf;
    bool quote_empty_row; /* write a row of one empty field as two quotes */
    format_kind kind;
    table_column *described; /* none for text */
    size_t described_count;
} output_format;

/* How a side file has a table's rows. It borrows from the table. */
output_format output_like(const table_format *table);

/* Of the parts of a folder. Plain delimited text has none. */
const char *output_part_extension(const output_format *output, compression packing);

/* A row is its start, its columns with separators between them, and its line end. */
static inline span output_row_start(const output_format *output)
{
    return span_of(output->kind == FORMAT_JSONL ? "{" : "");
}

static inline span output_separator(const output_format *output)
{
    if (format_is_typed(output->kind))
        return span_of(output->kind == FORMAT_JSONL ? "," : "");
    return (span){&output->dialect.separator, 1};
}

static inline span output_line_end(const output_format *output)
{
    if (output->kind == FORMAT_JSONL)
        return span_of(output->crlf ? "}\r\n" : "}\n");
    if (output->kind == FORMAT_PARQUET)
        return span_of("");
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
    struct {
        header_mark header;
        line_ending usual_ending;
    } text; /* of a delimited file */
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

#define UNCOUNTED UINT64_MAX

/* Whole rows of one file. */
typedef struct {
    input_file file;
    uint64_t position;   /* of its first byte; the same in every epoch */
    uint64_t first_line; /* or UNCOUNTED, in a section that the worker reads */
    uint64_t size;
    bool ends_file; /* of one that comes with its text: only blank text follows it */
    /* In a format that stores columns, positions count rows, and not bytes. */
    uint64_t rows;
    bytes layout; /* where their columns lie; the section owns it */
    /* The worker decompresses the file, and reads its text from `position` to the end. `size` is the stored
     * one. */
    bool is_packed;
} file_section;

/* Asks for the whole rows of a byte range: from the first that starts in it to the last. Only the text before
 * a range can say where its first row starts, so unless that is exact, the answer's is a guess, or NO_OFFSET.
 */
typedef struct {
    uint64_t id, start, end;
    uint64_t lines; /* in the answer; may be UNCOUNTED */
    bool is_exact;
} survey;
