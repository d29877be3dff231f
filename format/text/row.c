#include "format/text/row.h"

static size_t skip_spaces(const dialect *format, span text, size_t at)
{
    while (at < text.size && text.data[at] == ' ' && format->separator != ' ')
        at++;
    return at;
}

/* The offset of the quote that closes the one at `open`, or the text's size. */
static size_t closing_quote(span text, size_t open)
{
    uint8_t quote = text.data[open];
    for (size_t at = open + 1; at < text.size; at += 2) {
        const uint8_t *found = memchr(text.data + at, quote, text.size - at);
        if (!found)
            break;
        at = (size_t)(found - text.data);
        if (at + 1 == text.size || text.data[at + 1] != quote)
            return at;
    }
    return text.size;
}

static bool holds(span text, uint8_t byte)
{
    return text.size && memchr(text.data, byte, text.size);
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
    return holds(inside, format->separator) ? ROW_QUOTED_SEPARATOR : ROW_IRREGULAR;
}

/* Returns where the field's quotes, if it starts with any, and the spaces after them end. */
static size_t pass_quotes(const dialect *format, span text, size_t start, row_extent *row)
{
    size_t open = skip_spaces(format, text, start);
    if (open == text.size || text.data[open] != format->quote)
        return open;
    size_t close = closing_quote(text, open);
    if (close == text.size) {
        worsen(row, ROW_OPEN_QUOTE, open);
        return close;
    }
    size_t after = skip_spaces(format, text, close + 1);
    if (!ends_field(format, text, after)) {
        worsen(row, form_of_stray_quotes(format, (span){text.data + open, close - open}), open);
    } else if (open != start || after != close + 1) {
        worsen(row, ROW_IRREGULAR, open);
    }
    return after;
}

static size_t pass_fields(const dialect *format, span text, row_extent *row, uint32_t *ends, size_t max_ends)
{
    bool rfc = format->quoting == QUOTING_RFC;
    for (size_t at = row->start;; at++) {
        if (rfc)
            at = pass_quotes(format, text, at, row);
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
    if (format->has_comment && text.data[at] == format->comment) {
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
        return fail(why, STATUS_INPUT,
                    "a quote opens here and never closes; if quotes are data, use --quote none");
    if (row->form > ROW_UNFINISHED)
        return fail(
            why, STATUS_INPUT,
            "text follows a closing quote, and the quotes hold a %s; if quotes are data, use --quote none",
            row->form == ROW_QUOTED_SEPARATOR ? "separator" : "line break");
    bool is_short = row->fields < width->columns;
    if (is_short && width->pad)
        return true;
    if (!is_short && row->fields <= width->most_fields &&
        extra_fields_are_empty(format, width, text, row, ends))
        return true;
    span raw = {text.data + row->start, row->end - row->start};
    bool hidden = format->quoting == QUOTING_INSIDE && holds(raw, format->quote);
    return fail(why, STATUS_INPUT, "the row has %u field%s, but the table has %u column%s%s%s", row->fields,
                row->fields == 1 ? "" : "s", width->columns, width->columns == 1 ? "" : "s",
                is_short ? "; --pad fills short rows" : "",
                hidden ? "; if quotes hold separators or line breaks, use --quote '\"'" : "");
}

bool row_fail_too_long(const char *what, size_t limit_bytes, const char *advice, failure *why)
{
    size_t unit = limit_bytes % MIB ? KIB : MIB;
    return fail(why, STATUS_INPUT, "%s is over the limit of %zu %s%s%s", what, limit_bytes / unit,
                unit == MIB ? "MiB" : "KiB", limit_bytes < MAX_ROW_BYTES ? ", which is 1/16 of --memory" : "",
                advice);
}

field_value field_read(const dialect *format, span raw, uint8_t *scratch)
{
    bool split = format->quoting != QUOTING_RFC && separator_is_control(format->separator);
    if (!holds(raw, format->quote))
        return (field_value){raw, false, true};
    span whole = format->quoting == QUOTING_RFC ? span_trim_spaces(raw) : raw;
    if (format->quoting == QUOTING_NONE || whole.data[0] != format->quote ||
        closing_quote(whole, 0) != whole.size - 1)
        return (field_value){raw, false, split};
    field_value field = {{whole.data + 1, whole.size - 2}, true, whole.size == raw.size};
    if (holds(field.value, format->quote)) {
        size_t size = 0;
        for (size_t i = 0; i < field.value.size; i += 1U + (field.value.data[i] == format->quote))
            scratch[size++] = field.value.data[i];
        field.value = (span){scratch, size};
    }
    return field;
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
    return field.well_formed && dialect_marks_agree(in, out) ? write_bytes(raw, to)
                                                             : field_write(out, field.value, to);
}

bool dialect_keeps_bytes(const dialect *in, const dialect *out)
{
    if (in->quoting == QUOTING_NONE && out->quoting == QUOTING_NONE)
        return in->separator == out->separator;
    return dialect_marks_agree(in, out) &&
           (in->quoting == QUOTING_RFC || separator_is_control(in->separator));
}
