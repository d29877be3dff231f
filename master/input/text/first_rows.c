#include "master/input/text/first_rows.h"

#include "common/key/null_words.h"
#include "format/text/furniture.h"
#include "format/text/scanner.h"

#include <stdlib.h>

typedef struct {
    preview *front;
    const dialect *format;
    header_mark header;
    row_extent row;
    uint32_t count;
} row_walk;

uint32_t first_rows_most_fields(uint32_t columns, const row_extent *first_row)
{
    return (uint32_t)size_clamp(first_row->fields, columns, SCANNER_ROW_FIELDS);
}

uint32_t first_rows_start(preview *front, const dialect *format, const row_extent *header)
{
    row_extent row;
    bool is_rule = preview_peek(front, format, header->next, &row) &&
                   furniture_is_rule(format, preview_row_text(front, &row), preview_row_text(front, header),
                                     header->fields);
    return is_rule ? row.next : header->next;
}

static row_walk walk_from(preview *front, const dialect *format, const row_extent *header, bool has_header)
{
    row_walk walk = {front, format, .row.next = header->start};
    if (has_header && preview_peek(front, format, header->start, &walk.row)) {
        walk.header = preview_mark_header(front, format, header);
        walk.row.next = first_rows_start(front, format, header);
    }
    return walk;
}

/* Moves to the next data row, of the first hundred. */
static bool walk_on(row_walk *walk)
{
    preview *front = walk->front;
    row_extent *row = &walk->row;
    while (walk->count < SEARCHED_ROWS && row->next < PREVIEW_SEARCH_BYTES &&
           preview_peek(front, walk->format, row->next, row)) {
        row->start += (uint32_t)dialect_mark_size(walk->format, preview_row_text(front, row));
        if (preview_row_is_empty(front, walk->format, row) ||
            furniture_is_count(preview_row_text(front, row)) ||
            (row->form <= ROW_LITERAL &&
             furniture_is_header(&walk->header, walk->format, byte_stream_ahead(front->text).data, row->start,
                                 front->ends, row->fields)))
            continue;
        walk->count++;
        return true;
    }
    return false;
}

static span raw_field(const preview *front, const row_extent *row, size_t field)
{
    return row_field(byte_stream_ahead(front->text).data, row->start, front->ends, field);
}

static bool is_quoted(const dialect *format, span raw)
{
    return format->quoting != QUOTING_NONE && raw.size >= 2 && raw.data[0] == format->quote &&
           raw.data[raw.size - 1] == format->quote;
}

static row_fit fit_of(const row_walk *walk, const row_width *width)
{
    const row_extent *row = &walk->row;
    failure ignored;
    if (row->form == ROW_UNFINISHED || !row_check(walk->format, width, byte_stream_ahead(walk->front->text),
                                                  row, walk->front->ends, &ignored))
        return FIT_BAD;
    if (row->form == ROW_LITERAL)
        return FIT_LITERAL;
    return row->fields < width->columns ? FIT_PADDED : FIT_EXACT;
}

static bool holds_escaped_quote(const row_walk *walk)
{
    const dialect *format = walk->format;
    span text = preview_row_text(walk->front, &walk->row);
    return format->escape && memmem(text.data, text.size, (uint8_t[]){format->escape, format->quote}, 2);
}

static rows_verdict judge_rows(row_walk walk, row_width width, bool *all_start_quoted)
{
    rows_verdict verdict = {.fit = FIT_EXACT};
    while (verdict.fit != FIT_BAD && walk_on(&walk)) {
        if (!width.most_fields)
            width.most_fields = first_rows_most_fields(width.columns, &walk.row);
        row_fit fit = fit_of(&walk, &width);
        verdict.fit = fit < verdict.fit ? fit : verdict.fit;
        verdict.good_rows += fit != FIT_BAD;
        verdict.has_escaped_quote |= holds_escaped_quote(&walk);
        *all_start_quoted &= fit != FIT_BAD && is_quoted(walk.format, raw_field(walk.front, &walk.row, 0));
    }
    return verdict;
}

static bool names_are_quoted(preview *front, const dialect *format, const row_extent *header)
{
    row_extent row;
    bool all = preview_peek(front, format, header->start, &row);
    for (size_t field = 0; all && field < row.fields; field++)
        all = is_quoted(format, raw_field(front, &row, field));
    return all;
}

rows_verdict first_rows_judge(preview *front, const dialect *format, const input_options *options,
                              const row_extent *header)
{
    if (header->form > ROW_LITERAL || header->fields > MAX_COLUMNS)
        return (rows_verdict){.fit = FIT_BAD};
    bool has_header = options_have_header(options), is_like_r = true;
    row_walk walk = walk_from(front, format, header, has_header);
    uint32_t columns = options->column_count ? (uint32_t)options->column_count : header->fields;
    rows_verdict verdict = judge_rows(walk, (row_width){columns, 0, options->pad}, &is_like_r);
    if (header->form == ROW_LITERAL && verdict.fit > FIT_LITERAL)
        verdict.fit = FIT_LITERAL;
    if (verdict.fit != FIT_BAD || !has_header || columns == MAX_COLUMNS)
        return verdict;
    is_like_r = names_are_quoted(front, format, header);
    rows_verdict longer = judge_rows(walk, (row_width){columns + 1, columns + 1, false}, &is_like_r);
    longer.has_row_names = true;
    verdict.lacks_a_name = longer.fit != FIT_BAD;
    return verdict.lacks_a_name && is_like_r ? longer : verdict;
}

static size_t skip_digits(span text, size_t at)
{
    while (at < text.size && text.data[at] >= '0' && text.data[at] <= '9')
        at++;
    return at;
}

static bool is_one_of(span text, size_t at, const char *marks)
{
    return at < text.size && text.data[at] && strchr(marks, text.data[at]);
}

/* With a decimal point or comma, and perhaps an exponent. */
static bool is_number(span text)
{
    size_t sign = is_one_of(text, 0, "+-"), at = skip_digits(text, sign), point = is_one_of(text, at, ".,");
    at = skip_digits(text, at + point);
    if (at == sign + point)
        return false;
    size_t exponent = at + 1 + is_one_of(text, at + 1, "+-");
    if (is_one_of(text, at, "eE") && skip_digits(text, exponent) > exponent)
        at = skip_digits(text, exponent);
    return at == text.size;
}

static bool is_missing(span value)
{
    return !value.size || span_equal(value, span_of("\\N"));
}

bool first_rows_show_header(preview *front, const dialect *format, const row_extent *header,
                            bool has_row_names)
{
    enum { UNSEEN, NUMBERS, OTHERS };
    uint8_t *columns = allocate(header->fields, 1);
    bytes scratch = {0};
    row_extent row;
    bool has_number = !preview_peek(front, format, header->start, &row);
    for (size_t i = 0; i < header->fields && !has_number; i++) {
        span name = span_trim_spaces(preview_field_value(front, format, header, i, &scratch));
        has_number = is_number(name);
        /* Above numbers, these are more likely a missing one. pandas leaves its index unnamed. */
        if ((is_missing(name) && (i || name.size)) || null_word_of(name) < NULL_WORD_COUNT)
            columns[i] = OTHERS;
    }
    for (row_walk walk = walk_from(front, format, header, true); !has_number && walk_on(&walk);) {
        for (size_t i = 0;
             walk.row.form <= ROW_LITERAL && i < header->fields && i + has_row_names < walk.row.fields; i++) {
            span value =
                span_trim_spaces(preview_field_value(front, format, &walk.row, i + has_row_names, &scratch));
            if (columns[i] != OTHERS && !is_missing(value))
                columns[i] = is_number(value) ? NUMBERS : OTHERS;
        }
    }
    bool shows = !has_number && memchr(columns, NUMBERS, header->fields);
    bytes_free(&scratch);
    free(columns);
    return shows;
}

bool first_rows_seem_escaped(span text)
{
    bool has_escape = false;
    for (const uint8_t *found;
         (found = memchr(text.data, '\\', text.size)) && found + 1 < text.data + text.size;) {
        if (!is_one_of((span){found, 2}, 1, "tnrbfv0\\'N"))
            return false;
        has_escape |= found[1] != 'N';
        text = span_from(text, (size_t)(found - text.data) + 2);
    }
    return has_escape;
}
