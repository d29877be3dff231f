#include "format/jsonl/reader.h"

#include "format/jsonl/objects.h"
#include "format/jsonl/syntax.h"
#include "format/text/reader.h"
#include "format/value/cpp_calls.h"
#include "format/value/render.h"
#include "format/value/spelling.h"

#include <stdlib.h>

/* Names that are no column are learned too, so as to pass them quickly. */
enum { SPARE_NAMES = 1024, SPARE_NAME_BYTES = 64 * 1024 };

static const column_type json = {.kind = TYPE_JSON};

typedef struct {
    uint32_t column;
    uint32_t parent;  /* the column named by all before its first dot, or NO_NAME */
    span whole, rest; /* its name, and all after that dot */
} path_column;

typedef struct {
    row_reader base;
    text_reader *lines;
    member_list list;
    path_column *paths;
    size_t path_count;
    json_objects objects;
    span texts[GROUP_ROWS];
} jsonl_reader;

static void begin(row_reader *base, const file_section *section, span text)
{
    row_reader *lines = &((jsonl_reader *)base)->lines->base;
    lines->begin(lines, section, text);
}

/* next() judges them, since only it has the names. */
static bool take_lines(text_reader *lines)
{
    lines->good.count = lines->scanned->count;
    return true;
}

static void add_paths(jsonl_reader *self, span line)
{
    member_list *list = &self->list;
    for (const path_column *path = self->paths; path < self->paths + self->path_count; path++) {
        if (members_of_line(list, path->column))
            continue;
        const json_member *parent = path->parent == NO_NAME ? NULL : members_of_line(list, path->parent);
        span found = parent ? json_find_path((span){parent->data, parent->size}, path->rest, &list->scratch)
                            : NULL_VALUE;
        if (!found.data && (path->parent == NO_NAME || memchr(path->rest.data, '.', path->rest.size)))
            found = json_find_path(line, path->whole, &list->scratch);
        if (found.data)
            members_add(list, path->column, found);
    }
}

/* For a line that is not plainly good, and which it may shorten. False if it ends the reading. */
static bool judge(jsonl_reader *self, size_t index, span *line, bool *is_good)
{
    text_reader *lines = self->lines;
    row_extent row;
    if (!text_reader_row(lines, index, &row))
        return false;
    *line = json_line_text(*line);
    if (row.form == ROW_COMMENT || !line->size) {
        lines->settings.counts->skipped += row.form != ROW_COMMENT;
        return true;
    }
    if (!utf8_is_valid(line->data, line->size))
        fail(lines->settings.why, STATUS_INPUT,
             "the line is not UTF-8, as JSON must be; --encoding converts a table");
    else if (!(*is_good = members_read(&self->list, *line)))
        members_explain(*line, lines->settings.why);
    return *is_good || text_reader_reject(lines, &row);
}

static bool read_objects(jsonl_reader *self)
{
    text_reader *lines = self->lines;
    const scanned_rows *scanned = lines->scanned;
    const uint8_t *text = lines->text.data;
    size_t count = 0, size = scanned->start[scanned->count] - scanned->start[0];
    bool is_clean = scanned->all_regular && size <= lines->settings.row_limit_bytes &&
                    utf8_is_valid(text + scanned->start[0], size);
    self->list.member_count = 0;
    for (size_t i = 0; i < scanned->count; i++) {
        span line = {text + scanned->start[i], scanned->end[i] - scanned->start[i]};
        bool is_good = is_clean && members_read(&self->list, line);
        if (UNLIKELY(!is_good) && !judge(self, i, &line, &is_good))
            return false;
        if (UNLIKELY(!is_good))
            continue;
        if (self->path_count)
            add_paths(self, line);
        if (!self->list.is_in_order)
            members_sort(&self->list);
        lines->good.start[count] = scanned->start[i];
        self->texts[count] = line;
        self->objects.is_compact[count] = self->list.is_compact;
        self->objects.first[++count] = (uint32_t)self->list.member_count;
    }
    self->objects.members = self->list.members;
    self->objects.count = lines->good.count = count;
    return true;
}

static bool next(row_reader *base, size_t max_rows, size_t *count)
{
    jsonl_reader *self = (jsonl_reader *)base;
    for (*count = 0; !*count; *count = self->objects.count) {
        if (!self->lines->base.next(&self->lines->base, max_rows, count))
            return false;
        if (!*count)
            return true;
        if (!read_objects(self))
            return false;
    }
    return true;
}

static const column_type *vector(row_reader *base, size_t column, span *found)
{
    objects_vector(&((jsonl_reader *)base)->objects, column, found);
    return &json;
}

static void values(row_reader *base, size_t column, span *found)
{
    const json_objects *rows = &((jsonl_reader *)base)->objects;
    values_as_text(vector(base, column, found), found, rows->count, rows->settings->made);
}

static void render(row_reader *base, column_run run, span *slots)
{
    json_objects *rows = &((jsonl_reader *)base)->objects;
    if (!objects_render(rows, run, slots))
        render_vectors(base, rows->settings, run, rows->count, slots);
}

static void originals(row_reader *base, span *rows)
{
    const jsonl_reader *self = (jsonl_reader *)base;
    memcpy(rows, self->texts, self->objects.count * sizeof *rows);
}

static void positions(row_reader *base, uint64_t *found)
{
    row_reader *lines = &((jsonl_reader *)base)->lines->base;
    lines->positions(lines, found);
}

static void locate(row_reader *base, size_t row)
{
    row_reader *lines = &((jsonl_reader *)base)->lines->base;
    lines->locate(lines, row);
}

static bool answer_survey(row_reader *base, const input_file *file, survey *range)
{
    row_reader *lines = &((jsonl_reader *)base)->lines->base;
    return lines->survey(lines, file, range);
}

static void release(row_reader *base)
{
    jsonl_reader *self = (jsonl_reader *)base;
    self->lines->base.release(&self->lines->base);
    members_free(&self->list);
    objects_free(&self->objects);
    free(self->paths);
    free(self);
}

static void take_names(jsonl_reader *self, const table_format *table)
{
    member_list *list = &self->list;
    for (size_t i = 0; i < table->columns; i++)
        members_add_name(list, bytes_span(&table->described[i].name));
    list->kept_names = table->columns;
    list->most_names = table->columns + SPARE_NAMES;
    list->most_name_bytes = list->name_bytes + SPARE_NAME_BYTES;
    for (uint32_t i = 0; i < table->columns; i++) {
        span name = members_name(list, i);
        const uint8_t *dot = table->described[i].is_path ? memchr(name.data, '.', name.size) : NULL;
        if (!dot)
            continue;
        span head = {name.data, (size_t)(dot - name.data)};
        APPEND(self->paths, self->path_count) =
            (path_column){i, members_find_name(list, head), name, span_from(name, head.size + 1)};
    }
}

row_reader *jsonl_reader_new(const reader_settings *settings)
{
    jsonl_reader *self = allocate(1, sizeof *self);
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
    self->lines = text_reader_new(settings, take_lines);
    self->objects.settings = &self->lines->settings;
    take_names(self, settings->table);
    return &self->base;
}
