#include "format/text/row.h"

static size_t skip_spaces(const dialect *format, span text, size_t at)
{
    while (at < text.size && text.data[at] == ' ' && format->separator != ' ')
        at++;
    return at;
}

static bool holds(span text, uint8_t byte)
{
    return text.size && memchr(text.data, byte, text.size);
}

/* The offset of the quote that closes the one at `open`, or the text's size. */
static size_t closing_quote(const dialect *format, span text, size_t open)
{
    uint8_t quote = format->quote;
    for (size_t at = open + 1; at < text.size; at++) {
        const uint8_t *found = memchr(text.data + at, quote, text.size - at);
        if (!found)
            break;
        size_t escapes = 0;
        while (format->escape && found - escapes > text.data + at && *(found - escapes - 1) == format->escape)
            escapes++;
        at = (size_t)(found - text.data);
        if (escapes % 2)
            continue;
        if (at + 1 == text.size || text.data[at + 1] != quote)
            return at;
        at++;
    }
    return text.size;
}

static void worsen(row_extent *row, row_form form, size_t quote_at)
{
    if (form <= row->form)
        return;
    row->form = form;
    row->quote_at = (uint32_t)quote_at;
}

static bool ends_field(const dialect *format, span text, size_t at)
{
    return at == text.size || text.data[at] == format->separator || is_line_end(text.data[at]);
}

/* What a row becomes when text follows the quotes around `inside`. */
static row_form form_of_stray_quotes(const dialect *format, span inside)
{
    if (holds(inside, '\n') || holds(inside, '\r'))
        return ROW_QUOTED_LINE_BREAK;
    return holds(inside, format->separator) ? ROW_QUOTED_SEPARATOR : ROW_LITERAL;
}

/* Returns where the field's quotes, if it starts with any, and the spaces after them end. */
static size_t pass_quotes(const dialect *format, span text, size_t start, row_extent *row)
{
    size_t mark = start == row->start ? dialect_mark_size(format, span_from(text, start)) : 0;
    size_t open = skip_spaces(format, text, start + mark);
    if (open == text.size || text.data[open] != format->quote)
        return open;
    size_t close = closing_quote(format, text, open);
    if (close == text.size) {
        worsen(row, ROW_OPEN_QUOTE, open);
        return close;
    }
    size_t after = skip_spaces(format, text, close + 1);
    span inside = {text.data + open, close - open};
    if (!ends_field(format, text, after)) {
        worsen(row, form_of_stray_quotes(format, inside), open);
    } else if (open != start || after != close + 1 || (format->escape && holds(inside, format->escape))) {
        worsen(row, ROW_IRREGULAR, open);
    }
    return after;
}

static bool is_crlf(span text, size_t at)
{
    return at + 1 < text.size && text.data[at] == '\r' && text.data[at + 1] == '\n';
}

/* Returns the field's end. */
static size_t pass_escapes(const dialect *format, span text, size_t at, row_extent *row)
{
    for (; at < text.size; at++) {
        if (text.data[at] == format->escape) {
            worsen(row, ROW_IRREGULAR, at);
            at += 1U + is_crlf(text, at + 1);
        } else if (text.data[at] == '\r' && at + 1 < text.size && !is_crlf(text, at)) {
            worsen(row, ROW_IRREGULAR, at);
        } else if (ends_field(format, text, at)) {
            break;
        }
    }
    return size_min(at, text.size);
}

static size_t pass_fields(const dialect *format, span text, row_extent *row, uint32_t *ends, size_t max_ends)
{
    bool rfc = format->quoting == QUOTING_RFC;
    for (size_t at = row->start;; at++) {
        if (rfc)
            at = pass_quotes(format, text, at, row);
        else if (format->escape)
            at = pass_escapes(format, text, at, row);
        for (; !ends_field(format, text, at); at++)
            if (rfc && text.data[at] == format->quote)
                worsen(row, ROW_IRREGULAR, at);
        if (row->fields < max_ends)
            ends[row->fields] = (uint32_t)at;
        row->fields++;
        if (at == text.size || text.data[at] != format->separator)
            return at;
    }
}

row_extent row_scan(const dialect *format, span text, uint32_t start, bool more, uint32_t *ends,
                    size_t max_ends)
{
    row_extent row = {.form = ROW_REGULAR, .start = start};
    size_t at = start;
    if (dialect_is_comment(format, span_from(text, at))) {
        row.form = ROW_COMMENT;
        while (at < text.size && !is_line_end(text.data[at]))
            at++;
    } else {
        at = pass_fields(format, text, &row, ends, max_ends);
    }
    bool carriage_return = at < text.size && text.data[at] == '\r';
    if (more && at + carriage_return == text.size)
        row.form = ROW_UNFINISHED;
    row.end = (uint32_t)at;
    at += carriage_return;
    row.next = (uint32_t)(at + (at < text.size && text.data[at] == '\n'));
    return row;
}

bool row_is_blank(const dialect *format, span row)
{
    for (size_t i = 0; i < row.size; i++)
        if (row.data[i] != ' ' && row.data[i] != format->separator)
            return false;
    return true;
}

static bool extra_fields_are_empty(const dialect *format, const row_width *width, span text,
                                   const row_extent *row, const uint32_t *ends)
{
    for (size_t field = width->columns; field < row->fields; field++) {
        span raw = span_trim_spaces(row_field(text.data, row->start, ends, field));
        bool empty_quotes = format->quoting != QUOTING_NONE && raw.size == 2 &&
                            raw.data[0] == format->quote && raw.data[1] == format->quote;
        if (raw.size && !empty_quotes)
            return false;
    }
    return true;
}

bool row_check(const dialect *format, const row_width *width, span text, const row_extent *row,
               const uint32_t *ends, failure *why)
{
    if (row->form == ROW_OPEN_QUOTE)
        return fail(why, STATUS_INPUT, "a quote opens here and never closes");
    if (row->form > ROW_UNFINISHED)
        return fail(why, STATUS_INPUT, "text follows a closing quote, and the quotes hold a %s",
                    row->form == ROW_QUOTED_SEPARATOR ? "separator" : "line break");
    bool is_short = row->fields < width->columns;
    if (is_short && width->pad)
        return true;
    if (!is_short && row->fields <= width->most_fields &&
        extra_fields_are_empty(format, width, text, row, ends))
        return true;
    return fail(why, STATUS_INPUT, "the row has %u field%s, but the table has %u column%s", row->fields,
                row->fields == 1 ? "" : "s", width->columns, width->columns == 1 ? "" : "s");
}

bool row_fail_too_long(const char *what, size_t limit_bytes, const char *advice, failure *why)
{
    size_t unit = limit_bytes % MIB ? KIB : MIB;
    return fail(why, STATUS_INPUT, "%s is over the limit of %zu %s%s%s", what, limit_bytes / unit,
                unit == MIB ? "MiB" : "KiB", limit_bytes < MAX_ROW_BYTES ? ", which is 1/16 of --memory" : "",
                advice);
}

span field_unescape(const dialect *format, span text, uint8_t *scratch)
{
    uint8_t *to = scratch, escape = format->escape ? format->escape : format->quote;
    uint8_t quote = dialect_escapes_everywhere(format) ? escape : format->quote;
    for (size_t at = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        if (UNLIKELY(byte == escape || byte == quote) && at + 1 < text.size) {
            int value = byte == format->escape ? dialect_escaped_value(format, text.data[at + 1]) : byte;
            at += value >= 0;
            byte = value >= 0 ? (uint8_t)value : byte;
        }
        *to++ = byte;
    }
    return (span){scratch, (size_t)(to - scratch)};
}

static field_value read_escaped(const dialect *format, span raw, uint8_t *scratch)
{
    if (!holds(raw, format->escape) || span_equal(raw, span_of("\\N")))
        return (field_value){raw, false, !holds(raw, format->quote) && !holds(raw, '\r')};
    return (field_value){field_unescape(format, raw, scratch), true, false};
}

field_value field_read(const dialect *format, span raw, uint8_t *scratch)
{
    if (dialect_escapes_everywhere(format))
        return read_escaped(format, raw, scratch);
    bool split = format->quoting != QUOTING_RFC && separator_is_control(format->separator);
    if (!holds(raw, format->quote))
        return (field_value){raw, false, true};
    span whole = format->quoting == QUOTING_RFC ? span_trim_spaces(raw) : raw;
    if (format->quoting == QUOTING_NONE || whole.data[0] != format->quote ||
        closing_quote(format, whole, 0) != whole.size - 1)
        return (field_value){raw, false, split};
    span inside = {whole.data + 1, whole.size - 2};
    bool has_escape = format->escape && holds(inside, format->escape);
    if (has_escape || holds(inside, format->quote))
        inside = field_unescape(format, inside, scratch);
    return (field_value){inside, true, whole.size == raw.size && !has_escape};
}

static bool needs_quotes(const dialect *out, span value)
{
    bool only_first = separator_is_control(out->separator);
    /* Where a quote counts only at the start, the loop looks for the separator twice, and so has no branch.
     */
    uint8_t quote = only_first ? out->separator : out->quote, found = 0;
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        found |= (uint8_t)((byte == out->separator) | (byte == quote) | (byte == '\n') | (byte == '\r'));
    }
    return found || (value.size && value.data[0] == out->quote);
}

static uint8_t *write_bytes(span text, uint8_t *to)
{
    return text.size ? mempcpy(to, text.data, text.size) : to;
}

uint8_t *field_write(const dialect *out, span value, uint8_t *to)
{
    if (out->quoting == QUOTING_NONE || !needs_quotes(out, value))
        return write_bytes(value, to);
    uint8_t quote = out->quote;
    *to++ = quote;
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        to[0] = to[1] = byte;
        to += 1 + (byte == quote);
    }
    *to++ = quote;
    return to;
}

uint8_t *field_rewrite(const dialect *in, const dialect *out, span raw, uint8_t *scratch, uint8_t *to)
{
    field_value field = field_read(in, raw, scratch);
    if (field.well_formed && dialect_marks_agree(in, out))
        return write_bytes(raw, to);
    if (!field.quoted || !field_looks_null(field.value) || out->quoting == QUOTING_NONE)
        return field_write(out, field.value, to);
    *to = out->quote;
    to = write_bytes(field.value, to + 1);
    *to = out->quote;
    return to + 1;
}

bool dialect_keeps_bytes(const dialect *in, const dialect *out)
{
    if (in->quoting == QUOTING_NONE && out->quoting == QUOTING_NONE)
        return in->separator == out->separator;
    if (dialect_escapes_everywhere(in))
        return false;
    return dialect_marks_agree(in, out) &&
           (in->quoting == QUOTING_RFC || separator_is_control(in->separator));
}
