#include "master/input/head.h"

#include "common/scanner.h"

#include <inttypes.h>
#include <stdlib.h>

dialect dialect_of_lines(const input_options *options)
{
    return (dialect){' ', '"', QUOTING_NONE, options->has_comment, options->comment};
}

static row_extent scan(head *front, const dialect *format, uint32_t at)
{
    for (;;) {
        row_extent row = row_scan(format, source_ahead(front->text), at, !front->text->ended, front->ends,
                                  front->end_count);
        size_t listed = size_min(row.fields, SCANNER_ROW_FIELDS);
        if (row.end - at > front->row_limit_bytes)
            row.form = ROW_UNFINISHED;
        if (listed <= front->end_count || row.form == ROW_UNFINISHED)
            return row;
        front->ends = reallocate(front->ends, listed, sizeof *front->ends);
        front->end_count = listed;
    }
}

bool head_peek(head *front, const dialect *format, uint32_t at, row_extent *row)
{
    while (!front->failed) {
        size_t seen = source_ahead(front->text).size - at;
        if (seen) {
            *row = scan(front, format, at);
            if (row->form != ROW_UNFINISHED || row->end - at > front->row_limit_bytes)
                return true;
        } else if (front->text->ended) {
            break;
        }
        front->failed = !source_look_further(front->text, seen, front->row_limit_bytes, front->why);
    }
    return false;
}

span head_row_text(const head *front, const row_extent *row)
{
    return (span){source_ahead(front->text).data + row->start, row->end - row->start};
}

bool head_row_is_empty(const head *front, const dialect *format, const row_extent *row)
{
    return row->form == ROW_COMMENT ||
           (row->form != ROW_UNFINISHED && row_is_blank(format, head_row_text(front, row)));
}

span head_field_value(const head *front, const dialect *format, const row_extent *row, size_t field,
                      bytes *scratch)
{
    span raw = row_field(source_ahead(front->text).data, row->start, front->ends, field);
    return field_read(format, raw, bytes_reserve(scratch, raw.size)).value;
}

static uint64_t line_at(const head *front, size_t at)
{
    return front->line + scanner_count_lines((span){source_ahead(front->text).data, at});
}

void head_drop(head *front, size_t size)
{
    front->line = line_at(front, size);
    source_skip(front->text, size);
}

bool head_fail_at(head *front, size_t at)
{
    front->failed = true;
    return fail_within(front->why, "%s:%" PRIu64, show_path(front->text->name).text, line_at(front, at));
}

bool head_fail_too_long(head *front, const dialect *format, const row_extent *row)
{
    span text = head_row_text(front, row);
    bool spans_lines = format->quoting == QUOTING_RFC && memchr(text.data, '\n', text.size);
    const char *advice =
        spans_lines ? "; a quote may be left open, and if quotes are data, use --quote none" : "";
    row_fail_too_long("the row", front->row_limit_bytes, advice, front->why);
    return head_fail_at(front, row->start);
}

void head_drop_lines(head *front, uint64_t count)
{
    const dialect lines = dialect_of_lines(&(input_options){0});
    row_extent row;
    for (; count && head_peek(front, &lines, 0, &row); count--) {
        if (row.form == ROW_UNFINISHED)
            head_fail_too_long(front, &lines, &row);
        else
            head_drop(front, row.next);
    }
}

bool head_first_row(head *front, const dialect *format, row_extent *row)
{
    while (head_peek(front, format, 0, row)) {
        if (!head_row_is_empty(front, format, row))
            return true;
        front->skipped += row->form != ROW_COMMENT;
        head_drop(front, row->next);
    }
    return false;
}

bool head_check_columns(head *front, const dialect *format, const row_extent *row)
{
    if (row->form == ROW_UNFINISHED)
        return head_fail_too_long(front, format, row);
    if (row->fields > MAX_COLUMNS) {
        fail(front->why, STATUS_INPUT, "the row has %u columns, over the limit of 65,536", row->fields);
        return head_fail_at(front, row->start);
    }
    row_width width = {row->fields, row->fields, false};
    return row_check(format, &width, source_ahead(front->text), row, front->ends, front->why) ||
           head_fail_at(front, row->form == ROW_OPEN_QUOTE ? row->quote_at : row->start);
}

void head_free(head *front)
{
    free(front->ends);
    front->ends = NULL;
    front->end_count = 0;
}
