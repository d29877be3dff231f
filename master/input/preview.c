#include "master/input/preview.h"

#include "format/text/scanner.h"

#include <inttypes.h>
#include <stdlib.h>

dialect dialect_of_lines(const input_options *options)
{
    return (dialect){' ', '"', QUOTING_NONE, options->has_comment, options->comment};
}

static row_extent scan(preview *front, const dialect *format, uint32_t at)
{
    for (;;) {
        row_extent row = row_scan(format, byte_stream_ahead(front->text), at, !front->text->ended,
                                  front->ends, front->end_count);
        size_t listed = size_min(row.fields, SCANNER_ROW_FIELDS);
        if (row.end - at > front->row_limit_bytes)
            row.form = ROW_UNFINISHED;
        if (listed <= front->end_count || row.form == ROW_UNFINISHED)
            return row;
        front->ends = reallocate(front->ends, listed, sizeof *front->ends);
        front->end_count = listed;
    }
}

bool preview_peek(preview *front, const dialect *format, uint32_t at, row_extent *row)
{
    while (!front->failed) {
        size_t seen = byte_stream_ahead(front->text).size - at;
        if (seen) {
            *row = scan(front, format, at);
            if (row->form != ROW_UNFINISHED || row->end - at > front->row_limit_bytes)
                return true;
        } else if (front->text->ended) {
            break;
        }
        front->failed = !byte_stream_look_further(front->text, seen, front->row_limit_bytes, front->why);
    }
    return false;
}

span preview_row_text(const preview *front, const row_extent *row)
{
    return (span){byte_stream_ahead(front->text).data + row->start, row->end - row->start};
}

bool preview_row_is_empty(const preview *front, const dialect *format, const row_extent *row)
{
    return row->form == ROW_COMMENT ||
           (row->form != ROW_UNFINISHED && row_is_blank(format, preview_row_text(front, row)));
}

span preview_field_value(const preview *front, const dialect *format, const row_extent *row, size_t field,
                         bytes *scratch)
{
    span raw = row_field(byte_stream_ahead(front->text).data, row->start, front->ends, field);
    return field_read(format, raw, bytes_reserve(scratch, raw.size)).value;
}

static uint64_t line_at(const preview *front, size_t at)
{
    return front->line + scanner_count_lines((span){byte_stream_ahead(front->text).data, at});
}

void preview_drop(preview *front, size_t size)
{
    front->line = line_at(front, size);
    byte_stream_skip(front->text, size);
}

bool preview_fail_at(preview *front, size_t at)
{
    front->failed = true;
    return fail_within(front->why, "%s:%" PRIu64, show_path(front->text->name).text, line_at(front, at));
}

bool preview_fail_too_long(preview *front, const dialect *format, const row_extent *row)
{
    span text = preview_row_text(front, row);
    bool spans_lines = format->quoting == QUOTING_RFC && memchr(text.data, '\n', text.size);
    const char *advice =
        spans_lines ? "; a quote may be left open, and if quotes are data, use --quote none" : "";
    row_fail_too_long("the row", front->row_limit_bytes, advice, front->why);
    return preview_fail_at(front, row->start);
}

void preview_drop_lines(preview *front, uint64_t count)
{
    const dialect lines = dialect_of_lines(&(input_options){0});
    row_extent row;
    for (; count && preview_peek(front, &lines, 0, &row); count--) {
        if (row.form == ROW_UNFINISHED)
            preview_fail_too_long(front, &lines, &row);
        else
            preview_drop(front, row.next);
    }
}

bool preview_first_row(preview *front, const dialect *format, row_extent *row)
{
    while (preview_peek(front, format, 0, row)) {
        if (!preview_row_is_empty(front, format, row))
            return true;
        front->skipped += row->form != ROW_COMMENT;
        preview_drop(front, row->next);
    }
    return false;
}

bool preview_check_columns(preview *front, const dialect *format, const row_extent *row)
{
    if (row->form == ROW_UNFINISHED)
        return preview_fail_too_long(front, format, row);
    if (row->fields > MAX_COLUMNS) {
        fail(front->why, STATUS_INPUT, "the row has %u columns, over the limit of 65,536", row->fields);
        return preview_fail_at(front, row->start);
    }
    row_width width = {row->fields, row->fields, false};
    return row_check(format, &width, byte_stream_ahead(front->text), row, front->ends, front->why) ||
           preview_fail_at(front, row->form == ROW_OPEN_QUOTE ? row->quote_at : row->start);
}

void preview_free(preview *front)
{
    free(front->ends);
    front->ends = NULL;
    front->end_count = 0;
}
