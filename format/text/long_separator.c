#include "format/text/long_separator.h"

#include "format/text/convert.h"
#include "format/text/furniture.h"
#include "format/text/scanner.h"

#include <inttypes.h>

#define STEP_BYTES (64 * KIB)

typedef struct {
    byte_stream base;
    long_dialect format;
    dialect result;
    byte_marks marks; /* that may end a field, or make it need quotes */
    size_t row_limit_bytes;
    uint64_t line;
    bool after_return;
    made_bytes ready;
} separator_source;

/* One row on its way. */
typedef struct {
    const uint8_t *at, *end;
    uint8_t *to;
    bool more;
    enum { GOING, UNFINISHED, OPEN_QUOTE } state;
} row_cursor;

dialect long_separator_result(const long_dialect *format)
{
    dialect result = format->marks;
    result.separator = ',';
    result.quote = '"';
    result.quoting = QUOTING_RFC;
    result.escape = 0;
    result.doubts_escape = false;
    return result;
}

ALWAYS_INLINE bool is_separator(const long_separator *separator, const uint8_t *at, const uint8_t *end)
{
    uint64_t differences = load_u64(at) ^ load_u64(separator->text);
    return differences << (64 - 8 * separator->size) == 0 && end - at >= separator->size;
}

ALWAYS_INLINE bool ends_field(const long_separator *separator, const uint8_t *at, const uint8_t *end)
{
    return at == end || is_line_end(*at) || is_separator(separator, at, end);
}

static const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* Copies a field that starts with a quote. False if text follows its closing quote, which makes them data. */
static bool copy_quoted(const long_dialect *format, row_cursor *row)
{
    uint8_t quote = format->marks.quote, escape = format->marks.escape, *to = row->to;
    const uint8_t *at = row->at + 1;
    bool has_break = false;
    *to++ = '"';
    for (; at < row->end; at++) {
        bool is_next_quote = at + 1 < row->end && at[1] == quote;
        if (*at == quote && !is_next_quote)
            break;
        if (*at == quote || (escape && *at == escape && at + 1 < row->end &&
                             (is_next_quote || (at[1] == escape && !format->escapes_only_quotes))))
            at++;
        has_break |= is_line_end(*at);
        to[0] = to[1] = *at;
        to += 1 + (*at == '"');
    }
    if (row->more && row->end - at <= MAX_SEPARATOR_BYTES && !memchr(at, '\n', (size_t)(row->end - at))) {
        row->state = UNFINISHED;
    } else if (at < row->end && ends_field(&format->separator, at + 1, row->end)) {
        *to++ = '"';
        row->at = at + 1;
        row->to = to;
    } else if (at == row->end || has_break) {
        row->state = OPEN_QUOTE;
    } else {
        return false;
    }
    return true;
}

ALWAYS_INLINE void copy_bare(const separator_source *self, row_cursor *row)
{
    const long_separator *separator = &self->format.separator;
    const uint8_t *at = row->at;
    bool needs_quotes = false;
    for (;; at++) {
        at = find_mark(at, row->end, self->marks);
        if (LIKELY(ends_field(separator, at, row->end)))
            break;
        needs_quotes |= *at == ',' || *at == '"';
    }
    span value = {row->at, (size_t)(at - row->at)};
    row->to = needs_quotes ? field_write(&self->result, value, row->to) : copy_with_slack(row->to, value);
    row->at = at;
}

ALWAYS_INLINE void copy_fields(const separator_source *self, row_cursor *row)
{
    const long_dialect *format = &self->format;
    if (format->separator.is_spaces)
        row->at = skip_spaces(row->at, row->end);
    for (;;) {
        bool has_quote =
            row->at < row->end && *row->at == format->marks.quote && format->marks.quoting != QUOTING_NONE;
        if (LIKELY(!has_quote) || !copy_quoted(format, row))
            copy_bare(self, row);
        if (row->state != GOING || row->at == row->end || is_line_end(*row->at))
            return;
        row->at += format->separator.size;
        if (format->separator.is_spaces) {
            row->at = skip_spaces(row->at, row->end);
            if (row->at == row->end || is_line_end(*row->at))
                return;
        }
        *row->to++ = ',';
    }
}

/* Comments and a count of rows keep their bytes, so that they are still known. */
static bool copy_furniture(const separator_source *self, row_cursor *row)
{
    const uint8_t *end = find_mark(row->at, row->end, marks_of('\n', '\r', '\r', '\r', '\r'));
    span line = {row->at, (size_t)(end - row->at)};
    if (!dialect_is_comment(&self->result, line) && !furniture_is_count(line))
        return false;
    row->to = mempcpy(row->to, line.data, line.size);
    row->at = end;
    return true;
}

ALWAYS_INLINE void copy_row(const separator_source *self, row_cursor *row)
{
    if (UNLIKELY(*row->at >= 0x80))
        row->at += utf8_mark_size((span){row->at, (size_t)(row->end - row->at)});
    if (LIKELY(*row->at != '(' && !self->result.comment_size) || !copy_furniture(self, row))
        copy_fields(self, row);
    if (row->state == GOING && row->at < row->end)
        *row->to++ = *row->at++;
    else if (row->state == GOING && row->more)
        row->state = UNFINISHED;
}

static bool fail_row(const separator_source *self, bool is_open, failure *why)
{
    if (is_open)
        fail(why, STATUS_INPUT, "a quote opens here and does not close at the end of a field");
    else
        row_fail_too_long("the row", self->row_limit_bytes, "", why);
    return fail_within(why, "%s:%" PRIu64, show_path(self->base.name).text, self->line);
}

/* Rewrites the whole rows that are ahead, or if there is none, looks further. */
static bool rewrite_some(separator_source *self, failure *why)
{
    byte_stream *below = self->base.below;
    span text = byte_stream_ahead(below);
    /* A field of one quote becomes four. */
    uint8_t *start = bytes_reserve(&self->ready.text, 3 * text.size + 4);
    row_cursor done = {text.data, text.data + text.size, start, !below->ended, GOING}, row = done;
    while (row.at < row.end && row.state == GOING && (size_t)(row.at - text.data) < STEP_BYTES) {
        copy_row(self, &row);
        if (row.state == GOING)
            done = row;
    }
    size_t used = (size_t)(done.at - text.data);
    bytes_grew(&self->ready.text, (size_t)(done.to - start));
    self->line +=
        scanner_count_lines((span){text.data, used}) - (used && text.data[0] == '\n' && self->after_return);
    byte_stream_skip(below, used);
    if (used) {
        self->after_return = text.data[used - 1] == '\r';
        return true;
    }
    if (row.state == OPEN_QUOTE || text.size > self->row_limit_bytes)
        return fail_row(self, row.state == OPEN_QUOTE, why);
    return byte_stream_look_further(below, text.size, self->row_limit_bytes, why);
}

static ssize_t read_rewritten(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    separator_source *self = (separator_source *)base;
    while (!self->ready.text.size) {
        if (base->below->ended && byte_stream_ahead(base->below).size == 0)
            return 0;
        if (!rewrite_some(self, why))
            return -1;
    }
    return (ssize_t)made_bytes_take(&self->ready, to, size);
}

static void release(byte_stream *base)
{
    bytes_free(&((separator_source *)base)->ready.text);
}

byte_stream *long_separator_open(byte_stream *below, const long_dialect *format, size_t row_limit_bytes,
                                 uint64_t line)
{
    separator_source *self = allocate(1, sizeof *self);
    self->base =
        (byte_stream){.produce = read_rewritten, .release = release, .below = below, .name = below->name};
    self->format = *format;
    self->result = long_separator_result(format);
    self->row_limit_bytes = row_limit_bytes;
    self->line = line;
    self->marks = marks_of(format->separator.text[0], ',', '"', '\n', '\r');
    return &self->base;
}
