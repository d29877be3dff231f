#include "format/text/tagged.h"

/* For a line that is not a tag and two fields. False if it ends the reading. */
static bool judge(text_reader *self, size_t index)
{
    row_extent row;
    if (!text_reader_row(self, index, &row))
        return false;
    if (row.form == ROW_COMMENT || !self->settings.judges_all)
        return true;
    span line = text_reader_span(self, &row);
    line = span_from(line, utf8_mark_size(line));
    if (!row_tag(line)) {
        self->settings.counts->skipped++;
        self->settings.counts->untagged += !row_is_blank(self->good.format, line);
        return true;
    }
    fail(self->settings.why, STATUS_INPUT, "the line has the tag %c: but no tab", row_tag(line));
    return text_reader_reject(self, &row);
}

/* A place shortly before the first from `at` on that has the tag, whether or not a line starts there. */
ROW_LOOP static size_t find_tag(span text, size_t at, uint8_t tag)
{
    enum { STEP_BYTES = 512 };
    for (; at + STEP_BYTES < text.size; at += STEP_BYTES) {
        uint8_t found = 0;
        for (size_t i = at; i < at + STEP_BYTES; i++)
            found |= (uint8_t)(((uint8_t)(text.data[i] & ~0x20) == tag) & (text.data[i + 1] == ':'));
        if (found)
            break;
    }
    return at;
}

/* A file seldom has both tags, and looking for one takes far less than finding every line. */
static void pass_other_lines(text_reader *self)
{
    size_t end = find_tag(self->text, self->used, self->settings.table->tag);
    const uint8_t *line_end = memrchr(self->text.data + self->used, '\n', end - self->used);
    if (line_end)
        self->used = (uint32_t)(line_end + 1 - self->text.data);
}

static bool pick_rows(text_reader *self)
{
    const scanned_rows *rows = self->scanned;
    good_rows *good = &self->good;
    const uint8_t *text = self->text.data, own_tag = self->settings.table->tag;
    uint32_t limit = (uint32_t)self->settings.row_limit_bytes;
    size_t count = 0;
    for (size_t i = 0, scanned = rows->count; i < scanned; i++) {
        uint32_t start = rows->start[i], size = rows->end[i] - start,
                 fields = rows->first[i + 1] - rows->first[i];
        if (UNLIKELY(text[start] >= 0x80)) {
            start += (uint32_t)utf8_mark_size((span){text + start, size});
            size = rows->end[i] - start;
        }
        uint8_t tag = row_tag((span){text + start, size});
        if (UNLIKELY(!((rows->form[i] == ROW_REGULAR) & (size <= limit) & (tag != 0) & (fields >= 2)))) {
            if (!judge(self, i))
                return false;
            continue;
        }
        good->start[count] = start + TAG_BYTES;
        good->first[count] = rows->first[i];
        good->fields[count] = fields;
        count += tag == own_tag;
    }
    good->count = count;
    if (!count && !self->settings.judges_all)
        pass_other_lines(self);
    return true;
}

static void whole_lines(row_reader *base, span *lines)
{
    const good_rows *rows = &((text_reader *)base)->good;
    for (size_t row = 0; row < rows->count; row++) {
        uint32_t start = rows->start[row] - TAG_BYTES;
        lines[row] = (span){rows->text + start, rows->ends[rows->first[row] + rows->fields[row] - 1] - start};
    }
}

row_reader *tagged_reader_new(const reader_settings *settings)
{
    text_reader *self = text_reader_new(settings, pick_rows);
    self->base.originals = whole_lines;
    return &self->base;
}
