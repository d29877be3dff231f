#include "master/input/preview.h"

#include "format/text/advice.h"
#include "format/text/scanner.h"

#include <inttypes.h>
#include <stdlib.h>

dialect dialect_of_lines(const input_options *options)
{
    dialect lines = {' ', '"', QUOTING_NONE, .comment_size = options->comment_size};
    memcpy(lines.comment, options->comment, sizeof lines.comment);
    return lines;
}

static span text_ahead(const preview *front)
{
    span ahead = byte_stream_ahead(front->text);
    return front->text->ended ? furniture_less_end_mark(ahead) : ahead;
}

static row_extent scan(preview *front, const dialect *format, uint32_t at)
{
    for (;;) {
        row_extent row =
            row_scan(format, text_ahead(front), at, !front->text->ended, front->ends, front->end_count);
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
        size_t seen = text_ahead(front).size - at;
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

uint64_t preview_line_at(const preview *front, size_t at)
{
    return front->line + scanner_count_lines((span){byte_stream_ahead(front->text).data, at});
}

header_mark preview_mark_header(const preview *front, const dialect *format, const row_extent *row)
{
    return furniture_mark_header(format, byte_stream_ahead(front->text).data, row->start, front->ends,
                                 row->fields);
}

typedef struct {
    byte_stream base;
    preview *front;
    size_t at;
} copy_source;

static ssize_t read_copy(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    copy_source *self = (copy_source *)base;
    preview *front = self->front;
    front->failed = front->failed || !byte_stream_look(front->text, self->at + 1, front->why);
    if (front->failed) {
        *why = *front->why;
        return -1;
    }
    span rest = span_from(byte_stream_ahead(front->text), self->at);
    size = size_min(size, rest.size);
    memcpy(to, rest.data, size);
    self->at += size;
    return (ssize_t)size;
}

byte_stream *preview_copy_open(preview *front)
{
    copy_source *self = allocate(1, sizeof *self);
    *self = (copy_source){{.produce = read_copy, .name = front->text->name}, front, 0};
    return &self->base;
}

void preview_drop(preview *front, size_t size)
{
    front->line = preview_line_at(front, size);
    byte_stream_skip(front->text, size);
}

bool preview_fail_at(preview *front, size_t at)
{
    front->failed = true;
    return fail_within(front->why, "%s:%" PRIu64, show_path(front->text->name).text,
                       preview_line_at(front, at));
}

bool preview_fail_too_long(preview *front, const row_extent *row)
{
    span text = preview_row_text(front, row);
    row_fail_too_long("the row", front->row_limit_bytes,
                      memchr(text.data, '\n', text.size) ? "; a quote may be left open" : "", front->why);
    return preview_fail_at(front, row->start);
}

void preview_drop_lines(preview *front, uint64_t count)
{
    const dialect lines = dialect_of_lines(&(input_options){0});
    row_extent row;
    for (; count && preview_peek(front, &lines, 0, &row); count--) {
        if (row.form == ROW_UNFINISHED)
            preview_fail_too_long(front, &row);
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

bool preview_check_columns(preview *front, const dialect *format, size_t place, const row_extent *row)
{
    if (row->form == ROW_UNFINISHED)
        return preview_fail_too_long(front, row);
    if (row->fields > MAX_COLUMNS) {
        fail(front->why, STATUS_INPUT, "the row has %u columns, over the limit of 65,536", row->fields);
        return preview_fail_at(front, row->start);
    }
    row_width width = {row->fields, row->fields, false};
    if (row_check(format, &width, text_ahead(front), row, front->ends, front->why))
        return true;
    advice_add(&(row_setting){format, {1, MAX_COLUMNS, false}, .place = (uint32_t)place}, text_ahead(front),
               row, front->why);
    return preview_fail_at(front, row->form == ROW_OPEN_QUOTE ? row->quote_at : row->start);
}

void preview_free(preview *front)
{
    free(front->ends);
    front->ends = NULL;
    front->end_count = 0;
}
