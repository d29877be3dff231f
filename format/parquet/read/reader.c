#include "format/parquet/read/reader.h"

#include "format/parquet/read/slice_reader.h"
#include "format/value/render.h"
#include "format/value/spelling.h"

#include <stdlib.h>

/* A dictionary's entries as one output column has them, and then a null. */
typedef struct {
    bool is_tried;
    uint32_t output;
    buffer *pieces, *starts; /* NULL if they were not worth their memory */
} rendered_dictionary;

typedef struct {
    const column_reader *reader; /* NULL if the row group does not have it */
    rendered_dictionary rendered;
} table_slot;

typedef struct {
    row_reader base;
    reader_settings settings;
    slice_reader slices;
    table_slot *columns; /* the table's */
    uint32_t *used;      /* those that have a reader */
    size_t used_count;
    uint64_t group;
} parquet_reader;

static void forget_rendered(parquet_reader *self, rendered_dictionary *rendered)
{
    source_release(&self->slices.source, &rendered->pieces);
    source_release(&self->slices.source, &rendered->starts);
}

static void forget_columns(parquet_reader *self)
{
    while (self->used_count) {
        table_slot *slot = &self->columns[self->used[--self->used_count]];
        forget_rendered(self, &slot->rendered);
        *slot = (table_slot){0};
    }
}

static void begin(row_reader *base, const file_section *section, span text)
{
    slice_reader_begin(&((parquet_reader *)base)->slices, section, text);
}

static bool next(row_reader *base, size_t max_rows, size_t *count)
{
    parquet_reader *self = (parquet_reader *)base;
    slice_reader *slices = &self->slices;
    const atomic_bool *cancelled = self->settings.cancelled;
    if ((cancelled && atomic_load_explicit(cancelled, memory_order_relaxed)) ||
        !slice_reader_next(slices, max_rows))
        return false;
    if (self->group != slices->groups_begun || !slices->column_count) {
        forget_columns(self);
        self->group = slices->groups_begun;
        for (size_t i = 0; i < slices->column_count; i++) {
            self->used[self->used_count++] = slices->columns[i].about.column;
            self->columns[slices->columns[i].about.column].reader = &slices->columns[i];
        }
    }
    *count = slices->count;
    return true;
}

static const column_type *vector(row_reader *base, size_t column, span *values)
{
    const parquet_reader *self = (parquet_reader *)base;
    const column_reader *reader = self->columns[column].reader;
    if (!reader) {
        memset(values, 0, self->slices.count * sizeof *values);
        return &self->settings.table->described[column].type;
    }
    column_reader_values(reader, self->slices.count, values);
    return &reader->about.type;
}

static void values(row_reader *base, size_t column, span *found)
{
    const parquet_reader *self = (parquet_reader *)base;
    values_as_text(vector(base, column, found), found, self->slices.count, self->settings.made);
}

/* Moves what was made for a batch of entries to the end of the rendered ones. */
static bool keep_pieces(page_source *source, rendered_dictionary *rendered, const span *pieces, size_t count,
                        uint32_t *starts)
{
    size_t size = 0, held = buffer_span(rendered->pieces).size;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    if (held + size > UINT32_MAX || !source_has_room(source, rendered->pieces, (held + size) / 2 * 5))
        return false;
    source->held_bytes -= rendered->pieces ? rendered->pieces->capacity : 0;
    uint8_t *to = buffer_room(&rendered->pieces, size);
    source->held_bytes += rendered->pieces->capacity;
    for (size_t i = 0; i < count; i++) {
        to = copy_with_slack(to, pieces[i]);
        starts[i + 1] = starts[i] + (uint32_t)pieces[i].size;
    }
    rendered->pieces->size += size;
    return true;
}

static void render_dictionary(parquet_reader *self, const column_reader *column,
                              rendered_dictionary *rendered)
{
    page_source *source = &self->slices.source;
    const page_dictionary *dictionary = &column->dictionary;
    size_t entries = (size_t)dictionary->count + 1, starts_bytes = (entries + 1) * sizeof(uint32_t);
    /* Writers fill a dictionary even with values that never repeat. */
    if (entries > self->slices.current.rows / 2 || dictionary->longest > KIB ||
        !source_has_room(source, NULL, starts_bytes))
        return;
    uint32_t *starts = (uint32_t *)source_reserve(source, &rendered->starts, starts_bytes);
    starts[0] = 0;
    arena made = {.permit = source->permit};
    for (uint32_t done = 0, some; rendered->starts && done < entries; done += some) {
        uint32_t indexes[GROUP_ROWS];
        span pieces[GROUP_ROWS];
        some = (uint32_t)size_min(entries - done, GROUP_ROWS);
        for (uint32_t i = 0; i < some; i++)
            indexes[i] = done + i;
        dictionary_gather(dictionary, indexes, some, pieces);
        render_table_values(&self->settings, rendered->output, &column->about.type, pieces, some, &made);
        if (!keep_pieces(source, rendered, pieces, some, starts + done))
            forget_rendered(self, rendered);
        arena_clear(&made);
    }
    arena_free(&made);
}

ROW_LOOP static void gather_pieces(const rendered_dictionary *rendered, const uint32_t *indexes, size_t count,
                                   span *pieces)
{
    const uint8_t *text = rendered->pieces->data;
    const uint32_t *starts = (const uint32_t *)rendered->starts->data;
    for (size_t i = 0; i < count; i++)
        pieces[i] = (span){text + starts[indexes[i]], starts[indexes[i] + 1] - starts[indexes[i]]};
}

static void render_column(parquet_reader *self, size_t column, uint32_t output, span *pieces)
{
    const column_reader *reader = self->columns[column].reader;
    rendered_dictionary *rendered = &self->columns[column].rendered;
    const output_format *format = self->settings.output;
    if (reader && reader->is_indexed && !rendered->is_tried) {
        *rendered = (rendered_dictionary){.is_tried = true, .output = output};
        render_dictionary(self, reader, rendered);
    }
    if (reader && reader->is_indexed && rendered->starts &&
        (rendered->output == output || !format_is_typed(format->kind)))
        gather_pieces(rendered, reader->indexes + reader->at, self->slices.count, pieces);
    else
        render_table_values(&self->settings, output, vector(&self->base, column, pieces), pieces,
                            self->slices.count, self->settings.made);
}

static void render(row_reader *base, column_run run, span *slots)
{
    parquet_reader *self = (parquet_reader *)base;
    size_t count = self->slices.count;
    span *pieces = run.count == 1 ? slots : arena_spans(self->settings.made, run.count * count);
    for (uint32_t i = 0; i < run.count; i++)
        render_column(self, run.column + i, run.output + i, pieces + i * count);
    if (run.count > 1)
        render_join(self->settings.output, pieces, run.count, count, self->settings.made, slots);
}

static void originals(row_reader *base, span *rows)
{
    const parquet_reader *self = (parquet_reader *)base;
    reader_settings settings = self->settings;
    const output_format like = output_like(settings.table);
    settings.output = &like;
    render_vectors(base, &settings, (column_run){0, like.columns, 0}, self->slices.count, rows);
}

static void positions(row_reader *base, uint64_t *found)
{
    const slice_reader *slices = &((parquet_reader *)base)->slices;
    for (size_t i = 0; i < slices->count; i++)
        found[i] = (slices->file << POSITION_OFFSET_BITS) + slices->row + i;
}

static void locate(row_reader *base, size_t row)
{
    slice_reader_locate(&((parquet_reader *)base)->slices, row);
}

static bool refuse_survey(row_reader *base, const input_file *file, survey *range)
{
    (void)file, (void)range;
    return fail(((parquet_reader *)base)->settings.why, STATUS_SYSTEM,
                "a Parquet file has no lines to survey");
}

static void release(row_reader *base)
{
    parquet_reader *self = (parquet_reader *)base;
    forget_columns(self);
    slice_reader_free(&self->slices);
    free(self->columns);
    free(self->used);
    free(self);
}

row_reader *parquet_reader_new(const reader_settings *settings)
{
    parquet_reader *self = allocate(1, sizeof *self);
    self->base = (row_reader){.begin = begin,
                              .next = next,
                              .values = values,
                              .vector = vector,
                              .render = render,
                              .originals = originals,
                              .positions = positions,
                              .locate = locate,
                              .survey = refuse_survey,
                              .release = release};
    self->settings = *settings;
    self->slices = (slice_reader){{.files = settings->files,
                                   .scratch = settings->scratch,
                                   .memory_bytes = settings->memory_bytes,
                                   .value_limit_bytes = settings->row_limit_bytes,
                                   .permit = settings->made->permit,
                                   .why = settings->why},
                                  .table = settings->table};
    self->columns = allocate(settings->table->columns, sizeof *self->columns);
    self->used = allocate(settings->table->columns, sizeof *self->used);
    return &self->base;
}
