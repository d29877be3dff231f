/* The rules of delimited text, one byte at a time. The vector scanner is held equal to them. */
#pragma once

#include "common/base/failure.h"

enum { MAX_COLUMNS = 65536, MAX_COMMENT_BYTES = 32 };
#define MAX_ROW_BYTES (16 * MIB)

typedef enum {
    QUOTING_NONE,   /* quotes are data; on output, values are bare */
    QUOTING_RFC,    /* quotes hide separators and line breaks */
    QUOTING_INSIDE, /* split at every separator, then unquote a field that is wholly quoted */
} quoting_rule;

typedef struct {
    uint8_t separator, quote;
    quoting_rule quoting;
    /* Or 0. Under QUOTING_RFC it counts only inside quotes. Otherwise it counts everywhere, and a CR that
     * no LF follows is data. */
    uint8_t escape;
    bool doubts_escape; /* nothing says that a backslash is not one */
    uint8_t comment_size, comment[MAX_COMMENT_BYTES];
} dialect;

static inline bool dialect_is_comment(const dialect *format, span line)
{
    return format->comment_size && line.size >= format->comment_size &&
           memcmp(line.data, format->comment, format->comment_size) == 0;
}

static inline bool dialect_escapes_everywhere(const dialect *format)
{
    return format->escape && format->quoting != QUOTING_RFC;
}

/* The size of the byte-order mark that starts a row where files were put end to end, or 0. */
static inline size_t dialect_mark_size(const dialect *format, span row)
{
    return (format->separator | format->quote) < 0x80 ? utf8_mark_size(row) : 0;
}

static inline bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* Tabs and Hive's \x01 seldom occur in values, so writers that use them seldom quote. */
static inline bool separator_is_control(uint8_t separator)
{
    return separator == '\t' || separator == 1;
}

typedef enum {
    ROW_REGULAR,   /* every field has no quote or is wholly quoted */
    ROW_IRREGULAR, /* good, but with a stray quote, spaces outside quotes or an escape */
    ROW_LITERAL,   /* good, but text follows a closing quote, which makes those quotes data */
    ROW_COMMENT,
    ROW_UNFINISHED,        /* only more text can tell where it ends */
    ROW_QUOTED_SEPARATOR,  /* bad: text follows quotes that held a separator */
    ROW_QUOTED_LINE_BREAK, /* bad: text follows quotes that held a line break */
    ROW_OPEN_QUOTE,        /* bad: the text ends inside quotes */
} row_form;

typedef struct {
    row_form form;
    uint32_t start, end; /* offsets in the text; `end` is before the line end */
    uint32_t next;       /* where the next row starts */
    uint32_t fields;
    uint32_t quote_at; /* where the quote of a bad row opened */
} row_extent;

/* Reads the row at `start`, which is before the text's end. `more` says that the input goes on after `text`.
 * The offset at which each of the first `max_ends` fields ends goes to `ends`. */
row_extent row_scan(const dialect *format, span text, uint32_t start, bool more, uint32_t *ends,
                    size_t max_ends);

/* A field's bytes as they stand in the text. */
ALWAYS_INLINE span row_field(const uint8_t *text, uint32_t start, const uint32_t *ends, size_t field)
{
    uint32_t from = field ? ends[field - 1] + 1 : start;
    return (span){text + from, ends[field] - from};
}

/* Whether a row, less its line end, holds only separators and spaces. */
bool row_is_blank(const dialect *format, span row);

/* How many fields a file's rows may have. */
typedef struct {
    uint32_t columns;
    uint32_t most_fields; /* at least `columns`; the extra ones must be empty */
    bool pad;
} row_width;

/* Judges a row that is neither blank, a comment nor unfinished; `ends` holds up to `most_fields` of its
 * fields. The reason for a bad row names no file, line or option. */
bool row_check(const dialect *format, const row_width *width, span text, const row_extent *row,
               const uint32_t *ends, failure *why);

/* `what` is the subject, such as "the row". `advice` ends the message, and may be empty. */
bool row_fail_too_long(const char *what, size_t limit_bytes, const char *advice, failure *why);

typedef struct {
    span value;
    bool quoted;      /* or escaped */
    bool well_formed; /* has no quote, is wholly quoted, or was split at every tab; and has no escape */
} field_value;

/* The value is part of `raw` or, if it had doubled quotes or escapes, is in `scratch`, which takes raw.size
 * bytes. */
field_value field_read(const dialect *format, span raw, uint8_t *scratch);

/* What an escape and `byte` stand for, or -1 if both stand for themselves. */
static inline int dialect_escaped_value(const dialect *format, uint8_t byte)
{
    static const uint8_t controls[UINT8_MAX + 1] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['v'] = '\v'};
    if (byte == format->escape || byte == format->quote || is_line_end(byte))
        return byte;
    if (format->quoting == QUOTING_RFC)
        return -1;
    if (byte == format->separator || byte == '\'')
        return byte;
    return controls[byte] ? controls[byte] : byte == '0' ? 0 : -1;
}

/* Undoes the escapes of a field's text and, where it was in quotes, its doubled quotes. */
span field_unescape(const dialect *format, span text, uint8_t *scratch);

/* Such a value keeps its quotes in any dialect, since databases read it as null without them. */
static inline bool field_looks_null(span value)
{
    return value.size == 0 || (value.size == 2 && value.data[0] == '\\' && value.data[1] == 'N');
}

static inline size_t field_write_bound(size_t size)
{
    return 2 * size + 2;
}

/* Whether a well-formed field keeps its bytes from one dialect to the other. */
static inline bool dialect_marks_agree(const dialect *in, const dialect *out)
{
    return in->separator == out->separator && in->quote == out->quote && out->quoting != QUOTING_NONE;
}

/* Both write at most field_write_bound() bytes, and return their end. */
uint8_t *field_write(const dialect *out, span value, uint8_t *to); /* quotes the value if it must */
/* The general case of field_convert(), which is the one to call. */
uint8_t *field_rewrite(const dialect *in, const dialect *out, span raw, uint8_t *scratch, uint8_t *to);
/* Whether every regular row of `in` is already written as `out` would have it. */
bool dialect_keeps_bytes(const dialect *in, const dialect *out);

enum { TAG_BYTES = 2 };

/* 'A' or 'B' for a line that starts with that tag, in either case; else 0. */
ALWAYS_INLINE uint8_t row_tag(span line)
{
    if (line.size < TAG_BYTES || line.data[1] != ':')
        return 0;
    uint8_t letter = line.data[0] & (uint8_t)~0x20;
    return letter == 'A' || letter == 'B' ? letter : 0;
}
