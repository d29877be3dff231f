#include "format/constants.h"

#include <stdlib.h>

typedef struct {
    row_reader base;
    row_reader *inner;
    table_format own; /* the table as the inner reader sees it */
    reader_settings settings;
    const input_file *file;
    size_t count; /* of the last next() */
} constants_reader;

/* Some neighbouring columns of each row: the inner reader's, or the same for all rows. */
typedef struct {
    span *each, same;
} stretch;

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

static void values(row_reader *base, size_t column, span *found)
{
    constants_reader *self = (constants_reader *)base;
    if (is_held(self, column)) {
        self->inner->values(self->inner, column, found);
        return;
    }
    span value = input_file_constant(self->file, column);
    for (size_t row = 0; row < self->count; row++)
        found[row] = value;
}

static span write_constants(const constants_reader *self, const dialect *out, size_t column, size_t end)
{
    size_t bound = 0;
    for (size_t i = column; i < end; i++)
        bound += field_write_bound(input_file_constant(self->file, i).size) + 1;
    uint8_t *start = arena_room(self->settings.made, bound), *to = start;
    for (size_t i = column; i < end; i++) {
        to = field_write(out, input_file_constant(self->file, i), to);
        *to++ = out->separator;
    }
    self->settings.made->next = to;
    return (span){start, (size_t)(to - start) - 1};
}

ALWAYS_INLINE span stretch_at(stretch some, size_t row)
{
    return some.each ? some.each[row] : some.same;
}

/* Puts `parts` together in each row. */
ROW_LOOP static void join_stretches(const constants_reader *self, const stretch *parts, size_t part_count,
                                    uint8_t separator, span *slots)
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
            *to++ = separator;
        }
        slots[row] = (span){start, (size_t)(to - start) - 1};
    }
    self->settings.made->next = to;
}

static span *room_for_spans(const constants_reader *self)
{
    size_t size = self->count * sizeof(span);
    uint8_t *room = arena_room(self->settings.made, size + sizeof(span));
    room += -(uintptr_t)room % sizeof(span);
    self->settings.made->next = room + size;
    return (span *)room;
}

static void render(row_reader *base, size_t column, size_t count, span *slots)
{
    constants_reader *self = (constants_reader *)base;
    const dialect *out = &self->settings.output->dialect;
    stretch *parts = NULL;
    size_t part_count = 0;
    for (size_t start = column, end; start < column + count; start = end) {
        bool held = is_held(self, start);
        for (end = start + 1; end < column + count && is_held(self, end) == held;)
            end++;
        stretch part = {0};
        if (held) {
            part.each = end - start == count ? slots : room_for_spans(self);
            self->inner->render(self->inner, start, end - start, part.each);
        } else {
            part.same = write_constants(self, out, start, end);
        }
        APPEND(parts, part_count) = part;
    }
    if (part_count > 1)
        join_stretches(self, parts, part_count, out->separator, slots);
    else if (!part_count)
        self->inner->render(self->inner, column, 0, slots);
    else
        for (size_t row = 0; !parts->each && row < self->count; row++)
            slots[row] = parts->same;
    free(parts);
}

static void originals(row_reader *base, span *rows)
{
    constants_reader *self = (constants_reader *)base;
    const table_format *table = self->settings.table;
    self->inner->originals(self->inner, rows);
    if (!table->added_columns)
        return;
    span added = write_constants(self, &table->dialect, self->own.columns, table->columns);
    join_stretches(self, (stretch[]){{.each = rows}, {.same = added}}, 2, table->dialect.separator, rows);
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
    row_reader *inner = ((constants_reader *)base)->inner;
    inner->release(inner);
    free(base);
}

row_reader *constants_reader_new(const reader_settings *settings,
                                 row_reader *(*open)(const reader_settings *settings))
{
    constants_reader *self = allocate(1, sizeof *self);
    self->base = (row_reader){.begin = begin,
                              .next = next,
                              .values = values,
                              .render = render,
                              .originals = originals,
                              .positions = positions,
                              .locate = locate,
                              .survey = answer_survey,
                              .release = release};
    self->settings = *settings;
    self->own = *settings->table;
    self->own.columns -= self->own.added_columns;
    self->own.added_columns = 0;
    reader_settings inner = *settings;
    inner.table = &self->own;
    self->inner = open(&inner);
    return &self->base;
}
