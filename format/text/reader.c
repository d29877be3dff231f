#include "format/text/reader.h"

#include "format/text/survey.h"
#include "format/value/render.h"

#include <inttypes.h>
#include <stdlib.h>

static void count_lines_to(text_reader *self, uint32_t offset)
{
    if (!self->counts_lines)
        return;
    if (offset >= self->counted)
        self->line += scanner_count_lines((span){self->text.data + self->counted, offset - self->counted});
    else
        self->line -= scanner_count_lines((span){self->text.data + offset, self->counted - offset});
    self->counted = offset;
}

static bool fail_at(text_reader *self, uint32_t offset)
{
    count_lines_to(self, offset);
    uint64_t line = self->line;
    if (!self->counts_lines && !survey_add_lines(&self->settings, self->file, self->line_offset,
                                                 position_offset(self->position) + offset, &line))
        return false;
    return fail_within(self->settings.why, "%s:%" PRIu64,
                       show_path((const char *)self->file->stored.name.data).text, line);
}

static bool fail_long_row(text_reader *self, uint32_t start)
{
    row_extent row = row_scan(self->good.format, self->text, start, false, NULL, 0);
    bool is_open = row.form == ROW_OPEN_QUOTE || row.form == ROW_QUOTED_LINE_BREAK;
    row_fail_too_long(is_open ? "a quote opens here, and its row" : "the row", self->settings.row_limit_bytes,
                      "", self->settings.why);
    if (is_open)
        advice_add(&(row_setting){self->good.format, self->width, .place = self->settings.table->place},
                   self->text, &row, self->settings.why);
    return fail_at(self, is_open ? row.quote_at : start);
}

bool text_reader_row(text_reader *self, size_t index, row_extent *row)
{
    const scanned_rows *rows = self->scanned;
    *row = (row_extent){rows->form[index], rows->start[index], rows->end[index], rows->start[index + 1],
                        .fields = rows->first[index + 1] - rows->first[index]};
    return row->end - row->start <= self->settings.row_limit_bytes || fail_long_row(self, row->start);
}

/* Whether the file has only blank text after what has been read of it. */
static bool is_near_end(text_reader *self)
{
    const stored_file *stored = &self->file->stored;
    uint64_t offset = position_offset(self->position) + self->text.size;
    if (!self->fetched || self->text.data != self->fetched->data)
        return self->ends_file;
    if (offset >= stored->size || stored->size - offset > MOST_BLANK_END_BYTES)
        return offset >= stored->size;
    range_reader *files = self->settings.files;
    buffer *rest = NULL;
    failure later; /* reading on meets it again */
    bool is_blank = files->read(files, stored, offset, stored->size - offset, &rest, &later) &&
                    furniture_is_blank(self->good.format, buffer_span(rest));
    buffer_release(rest);
    return is_blank;
}

row_setting text_reader_setting(text_reader *self, const row_extent *row)
{
    bool is_last =
        furniture_is_blank(self->good.format, span_from(self->text, row->next)) && is_near_end(self);
    return (row_setting){self->good.format, self->width, self->settings.table->place,
                         self->file->text.usual_ending, is_last};
}

bool text_reader_reject(text_reader *self, const row_extent *row)
{
    fail_at(self, row->form == ROW_OPEN_QUOTE ? row->quote_at : row->start);
    return self->settings.reject(self->settings.context, text_reader_span(self, row),
                                 row->form < ROW_QUOTED_LINE_BREAK);
}

static void begin(row_reader *base, const file_section *section, span text)
{
    text_reader *self = (text_reader *)base;
    const table_format *table = self->settings.table;
    uint64_t size = section->file.stored.size;
    self->file = &section->file;
    self->good.file = self->file;
    self->good.order = section->file.order;
    uint32_t width = input_file_width(self->file, table->columns);
    self->width = (row_width){width, (uint32_t)size_max(section->file.most_fields, width), table->pad};
    self->text = text.data ? text : span_of("");
    self->ends_file = section->ends_file;
    if (self->ends_file)
        self->text = furniture_less_end_mark(self->text);
    self->used = self->counted = 0;
    self->position = section->position;
    self->line = section->first_line == UNCOUNTED ? 1 : section->first_line;
    self->line_offset = section->first_line == UNCOUNTED ? 0 : position_offset(section->position);
    self->counts_lines = text.data || survey_counts_lines(&self->settings, self->file);
    self->left_bytes = size_min(section->size, size - size_min(position_offset(section->position), size));
    self->more = !text.data && self->left_bytes;
    if (self->more)
        range_reader_expect(self->settings.files, &section->file.stored, position_offset(self->position),
                            self->left_bytes);
}

/* Reads on from the first row that is not whole. The stretch grows until it holds one. */
static bool fetch(text_reader *self)
{
    const reader_settings *given = &self->settings;
    size_t limit = given->row_limit_bytes + 2, unfinished = self->used ? 0 : self->text.size;
    if (unfinished >= limit)
        return fail_long_row(self, 0);
    count_lines_to(self, self->used);
    self->position += self->used;
    self->left_bytes -= self->used;
    self->used = self->counted = 0;
    size_t size =
        size_min(unfinished ? size_min(4 * unfinished, limit) : given->read_bytes, self->left_bytes);
    long_row_permit_take(given->made->permit, size);
    if (*given->cancelled ||
        !given->files->read(given->files, &self->file->stored, position_offset(self->position), size,
                            &self->fetched, given->why))
        return false;
    self->text = buffer_span(self->fetched);
    self->more = self->text.size < self->left_bytes;
    if (position_offset(self->position) + self->text.size == self->file->stored.size)
        self->text = furniture_less_end_mark(self->text);
    return true;
}

static bool next(row_reader *base, size_t max_rows, size_t *count)
{
    text_reader *self = (text_reader *)base;
    good_rows *good = &self->good;
    for (*count = 0; !*count;) {
        bool has_text = self->used < self->text.size;
        if (has_text)
            scanner_next(good->format, self->text, self->used, self->more, max_rows, self->scanned);
        if (!has_text || !self->scanned->count) {
            if (!self->more)
                return true;
            if (!fetch(self))
                return false;
            continue;
        }
        self->used = self->scanned->start[self->scanned->count];
        if (self->counts_lines && self->scanned->one_line_each) {
            count_lines_to(self, self->scanned->start[0]);
            self->line += self->scanned->count;
            self->counted = self->used;
        }
        good->text = self->text.data;
        good->converted = NULL;
        if (!self->pick_rows(self))
            return false;
        *count = good->count;
    }
    return true;
}

static void values(row_reader *base, size_t column, span *found)
{
    fields_values(&((text_reader *)base)->good, column, found);
}

static const column_type *vector(row_reader *base, size_t column, span *found)
{
    static const column_type text = {.kind = TYPE_TEXT};
    fields_vector(&((text_reader *)base)->good, column, found);
    return &text;
}

static void render(row_reader *base, column_run run, span *slots)
{
    text_reader *self = (text_reader *)base;
    if (self->settings.output->kind == FORMAT_TEXT)
        fields_render(&self->good, &self->settings.output->dialect, run.column, run.count, slots);
    else if (self->settings.output->kind != FORMAT_PARQUET ||
             !fields_as_cells(&self->good, self->settings.output, run, slots))
        render_vectors(base, &self->settings, run, self->good.count, slots);
}

static void originals(row_reader *base, span *rows)
{
    text_reader *self = (text_reader *)base;
    fields_render(&self->good, self->good.format, 0, self->settings.table->columns, rows);
}

static void positions(row_reader *base, uint64_t *found)
{
    const text_reader *self = (text_reader *)base;
    for (size_t row = 0; row < self->good.count; row++)
        found[row] = self->position + self->good.start[row];
}

static void locate(row_reader *base, size_t row)
{
    text_reader *self = (text_reader *)base;
    fail_at(self, self->good.start[row]);
}

static bool answer_survey(row_reader *base, const input_file *file, survey *range)
{
    text_reader *self = (text_reader *)base;
    return survey_text(&self->settings, file, &self->fetched, range);
}

static void release(row_reader *base)
{
    text_reader *self = (text_reader *)base;
    scanned_rows_free(self->scanned);
    buffer_release(self->fetched);
    free(self);
}

text_reader *text_reader_new(const reader_settings *settings, bool (*pick_rows)(text_reader *self))
{
    text_reader *self = allocate(1, sizeof *self);
    self->base = (row_reader){begin,     next,      values, vector,        render,
                              originals, positions, locate, answer_survey, release};
    self->settings = *settings;
    self->pick_rows = pick_rows;
    self->scanned = scanned_rows_new();
    self->good.format = &settings->table->dialect;
    self->good.made = settings->made;
    self->good.ends = self->scanned->ends;
    return self;
}
