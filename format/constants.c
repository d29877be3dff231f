#include "format/constants.h"

#include "format/jsonl/strings.h"
#include "format/value/cpp_calls.h"
#include "format/value/render.h"
#include "format/value/spelling.h"

#include <stdlib.h>

/* Some neighbouring columns of each row: the inner reader's, or the same for all rows. */
typedef struct {
    bool is_held;
    span *each, same;
} stretch;

typedef struct {
    row_reader base;
    row_reader *inner;
    table_format own; /* the table as the inner reader sees it */
    reader_settings settings;
    const input_file *file;
    size_t count;   /* of the last next() */
    stretch *parts; /* room for those of any run */
} constants_reader;

static bool is_held(const constants_reader *self, size_t column)
{
    return column < self->own.columns && (!self->file->order || self->file->order[column] != NO_FIELD);
}

static void begin(row_reader *base, const file_section *section, span text)
{
    constants_reader *self = (constants_reader *)base;
    self->file = &section->file;
    self->inner->begin(self->inner, section, text);
}

static bool next(row_reader *base, size_t max_rows, size_t *count)
{
    constants_reader *self = (constants_reader *)base;
    bool ok = self->inner->next(self->inner, max_rows, count);
    self->count = ok ? *count : 0;
    return ok;
}

static const column_type constant_type = {.kind = TYPE_TEXT};

static span constant_value(const constants_reader *self, size_t column)
{
    span value = input_file_constant(self->file, column);
    return value.size ? value : NULL_VALUE;
}

/* JSON Lines has no header to say whether a file has a column that its folder names too. */
static bool has_fallback(const constants_reader *self, size_t column)
{
    if (self->own.kind != FORMAT_JSONL || !is_held(self, column))
        return false;
    span value = input_file_constant(self->file, column);
    return value.size && utf8_is_valid(value.data, value.size);
}

static void fill_absent_members(const constants_reader *self, size_t column, span *found)
{
    span value = input_file_constant(self->file, column);
    uint8_t *start = arena_room(self->settings.made, json_string_size(value));
    self->settings.made->next = json_put_string(value, start);
    for (size_t row = 0; row < self->count; row++)
        if (!found[row].data)
            found[row] = (span){start, (size_t)(self->settings.made->next - start)};
}

static const column_type *vector(row_reader *base, size_t column, span *found)
{
    constants_reader *self = (constants_reader *)base;
    if (is_held(self, column)) {
        const column_type *type = self->inner->vector(self->inner, column, found);
        if (has_fallback(self, column))
            fill_absent_members(self, column, found);
        return type;
    }
    span value = constant_value(self, column);
    for (size_t row = 0; row < self->count; row++)
        found[row] = value;
    return &constant_type;
}

static void values(row_reader *base, size_t column, span *found)
{
    constants_reader *self = (constants_reader *)base;
    if (has_fallback(self, column)) {
        values_as_text(vector(base, column, found), found, self->count, self->settings.made);
    } else if (is_held(self, column)) {
        self->inner->values(self->inner, column, found);
    } else {
        span value = input_file_constant(self->file, column);
        for (size_t row = 0; row < self->count; row++)
            found[row] = value;
    }
}

static span write_constants(const constants_reader *self, const reader_settings *settings, column_run run)
{
    arena *made = settings->made;
    span *pieces = arena_spans(made, run.count), joined;
    for (size_t i = 0; i < run.count; i++) {
        pieces[i] = constant_value(self, run.column + i);
        render_table_values(settings, run.output + i, &constant_type, &pieces[i], 1, made);
    }
    render_join(settings->output, pieces, run.count, 1, made, &joined);
    return joined;
}

ALWAYS_INLINE span stretch_at(stretch some, size_t row)
{
    return some.is_held ? some.each[row] : some.same;
}

/* Puts `parts` together in each row. */
ROW_LOOP static void join_stretches(const constants_reader *self, const stretch *parts, size_t part_count,
                                    span separator, span *slots)
{
    size_t count = self->count, size = 0;
    for (size_t part = 0; part < part_count; part++)
        for (size_t row = 0; row < count; row++)
            size += stretch_at(parts[part], row).size + 1;
    uint8_t *to = arena_room(self->settings.made, size);
    for (size_t row = 0; row < count; row++) {
        uint8_t *start = to;
        for (size_t part = 0; part < part_count; part++) {
            to = copy_with_slack(to, stretch_at(parts[part], row));
            *to = separator.data[0];
            to += separator.size;
        }
        slots[row] = (span){start, (size_t)(to - start) - separator.size};
    }
    self->settings.made->next = to;
}

static void render(row_reader *base, column_run run, span *slots)
{
    constants_reader *self = (constants_reader *)base;
    stretch *parts = self->parts;
    size_t part_count = 0;
    for (uint32_t start = run.column, end; start < run.column + run.count; start = end) {
        bool held = is_held(self, start);
        bool falls_back = has_fallback(self, start);
        for (end = start + 1; end < run.column + run.count && is_held(self, end) == held &&
                              has_fallback(self, end) == falls_back;)
            end++;
        column_run some = {start, end - start, run.output + start - run.column};
        stretch part = {.is_held = held};
        if (held) {
            part.each = some.count == run.count ? slots : arena_spans(self->settings.made, self->count);
            if (falls_back)
                render_vectors(base, &self->settings, some, self->count, part.each);
            else
                self->inner->render(self->inner, some, part.each);
        } else {
            part.same = write_constants(self, &self->settings, some);
        }
        parts[part_count++] = part;
    }
    if (part_count > 1)
        join_stretches(self, parts, part_count, output_separator(self->settings.output), slots);
    else if (!part_count)
        self->inner->render(self->inner, run, slots);
    else
        for (size_t row = 0; !parts->is_held && row < self->count; row++)
            slots[row] = parts->same;
}

static void originals(row_reader *base, span *rows)
{
    constants_reader *self = (constants_reader *)base;
    const table_format *table = self->settings.table;
    self->inner->originals(self->inner, rows);
    if (!table->added_columns)
        return;
    const output_format out = output_like(table);
    span added = write_constants(self, &(reader_settings){.output = &out, .made = self->settings.made},
                                 (column_run){self->own.columns, table->added_columns, self->own.columns});
    if (out.kind == FORMAT_JSONL)
        json_objects_extend(rows, self->count, added, self->settings.made);
    else
        join_stretches(self, (stretch[]){{true, .each = rows}, {.same = added}}, 2, output_separator(&out),
                       rows);
}

static void positions(row_reader *base, uint64_t *found)
{
    row_reader *inner = ((constants_reader *)base)->inner;
    inner->positions(inner, found);
}

static void locate(row_reader *base, size_t row)
{
    row_reader *inner = ((constants_reader *)base)->inner;
    inner->locate(inner, row);
}

static bool answer_survey(row_reader *base, const input_file *file, survey *range)
{
    row_reader *inner = ((constants_reader *)base)->inner;
    return inner->survey(inner, file, range);
}

static void release(row_reader *base)
{
    constants_reader *self = (constants_reader *)base;
    self->inner->release(self->inner);
    free(self->parts);
    free(self);
}

row_reader *constants_reader_new(const reader_settings *settings,
                                 row_reader *(*open)(const reader_settings *settings))
{
    constants_reader *self = allocate(1, sizeof *self);
    self->base = (row_reader){.begin = begin,
                              .next = next,
                              .values = values,
                              .vector = vector,
                              .render = render,
                              .originals = originals,
                              .positions = positions,
                              .locate = locate,
                              .survey = answer_survey,
                              .release = release};
    self->settings = *settings;
    self->parts = allocate(settings->table->columns, sizeof *self->parts);
    self->own = *settings->table;
    self->own.columns -= self->own.added_columns;
    self->own.added_columns = 0;
    reader_settings inner = *settings;
    inner.table = &self->own;
    self->inner = open(&inner);
    return &self->base;
}
