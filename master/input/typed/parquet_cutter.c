#include "master/input/typed/parquet_cutter.h"

#include "format/parquet/recut.h"
#include "master/input/typed/parquet_bounds.h"
#include "storage/local/scratch_file.h"

#include <stdlib.h>

/* Cutting a row group makes two threads unpack some of its pages, so one may be this many units. */
enum { UNITS_OF_A_WHOLE_GROUP = 4, UNITS_OF_A_SLICE = 2, TEXTS_OF_A_WHOLE_GROUP = 8, TEXTS_OF_A_PIECE = 4 };
#define SAMPLE_MEMORY_BYTES (8 * MIB)

typedef struct {
    parquet_file *file;
    parquet_cut *cut;
    failure *why;
    slice group; /* the footer's current one */
    uint64_t decoded_bytes, stored_bytes;

    /* Small row groups that go together. */
    file_section section;
    buffer *text;
    uint64_t held_bytes;
    uint64_t given_bytes; /* of the file, as progress counts it */
} cutter;

bool parquet_fail_nested(const table *input, const table_column *column, bool is_saved_whole, failure *why)
{
    shown name = show(bytes_span(&column->name));
    char *advice =
        is_saved_whole
            ? string_printf(
                  "a file of unmatched rows needs every column, so use --how anti with --drop instead")
            : string_printf("--drop leaves it out, as %zu.%s", input->files->request->place, name.text);
    fail(
        why, STATUS_INPUT,
        "the column '%s' is nested (a list, a map or a struct) or of an unknown type, and cannot be read; %s",
        name.text, advice);
    free(advice);
    return false;
}

static bool check_type(const table *input, const table_column *column, column_type own, failure *why)
{
    if (!input->keeps_types || input->files->request->options->unite || column_type_holds(column->type, own))
        return true;
    char *here = column_type_full_name(&own), *first = column_type_full_name(&column->type);
    fail(why, STATUS_INPUT,
         "the column '%s' is %s here, but %s by the table's first file, and converting it could change its "
         "values; --union gives it a type that holds both",
         show(bytes_span(&column->name)).text, here, first);
    free(here);
    free(first);
    return false;
}

static bool add_column(cutter *self, const table_format *table, uint32_t column)
{
    const parquet_footer *footer = &self->file->footer;
    uint32_t field = parquet_file_field(self->file, column);
    if (field == NO_FIELD || footer->columns[field].element.type.kind == TYPE_NULL)
        return true;
    const schema_element *element = &footer->columns[field].element;
    const footer_chunk *chunk = &footer->chunks[field];
    const char *codec = chunk->codec == CODEC_BROTLI ? "Brotli"
                        : chunk->codec == CODEC_LZO  ? "LZO"
                                                     : "an unknown codec";
    if (element->type.kind == TYPE_NESTED)
        return parquet_fail_nested(self->file->input, &table->described[column], false, self->why);
    if (!check_type(self->file->input, &table->described[column], element->type, self->why))
        return false;
    if (chunk->is_encrypted)
        return fail(self->why, STATUS_INPUT,
                    "the column '%s' is encrypted; write the Parquet file again without encryption",
                    show(element->name).text);
    if (chunk->codec == CODEC_BROTLI || chunk->codec == CODEC_LZO || chunk->codec > CODEC_LZ4_RAW)
        return fail(self->why, STATUS_INPUT,
                    "the column '%s' is compressed with %s; write the Parquet file again with snappy, zstd, "
                    "gzip or LZ4",
                    show(element->name).text, codec);
    APPEND(self->group.columns, self->group.column_count) =
        (slice_column){column,        element->type,      element->is_optional, (parquet_codec)chunk->codec,
                       chunk->offset, chunk->stored_bytes};
    self->decoded_bytes += parquet_file_decoded_bytes(self->file, field);
    self->stored_bytes += chunk->stored_bytes;
    return true;
}

static bool next_group(cutter *self)
{
    parquet_footer *footer = &self->file->footer;
    bool ok = footer_next_group(footer, self->why);
    free(self->group.columns);
    self->group = (slice){footer->first_row, footer->group_rows, .rows = footer->group_rows};
    self->decoded_bytes = footer->group_rows;
    self->stored_bytes = 0;
    return ok;
}

static file_section section_at(const parquet_file *file, uint64_t row)
{
    return (file_section){.file = file_state_at(file->input, file->index)->description,
                          .position = (uint64_t)file->index << POSITION_OFFSET_BITS | row,
                          .first_line = row + 1};
}

/* Lets the section reach as far as these rows. */
static void extend(cutter *self, uint64_t first_row, uint64_t rows)
{
    if (!self->section.rows) {
        bytes layout = self->section.layout;
        self->section = section_at(self->file, first_row);
        self->section.layout = layout;
    }
    self->section.rows = first_row + rows - position_offset(self->section.position);
}

static bool give_section(cutter *self)
{
    file_section section = self->section;
    if (!section.rows)
        return true;
    const parquet_file *file = self->file;
    double end_row = (double)(position_offset(section.position) + section.rows);
    double all_rows = (double)size_max(file->footer.rows, file->footer.first_row + file->footer.group_rows);
    uint64_t reached =
        (uint64_t)((double)file->input->files->list.files[file->index].size * end_row / all_rows);
    uint64_t share = reached - size_min(reached, self->given_bytes);
    buffer *text = self->text;
    section.size = text ? text->size : share;
    self->given_bytes += share;
    self->section = (file_section){0};
    self->text = NULL;
    self->held_bytes = 0;
    return self->cut->give(self->cut->context, section, text, share);
}

static bool cut_ranges(cutter *self)
{
    const parquet_cut *cut = self->cut;
    slice *rows = &self->group;
    bool stays_whole =
        self->file->is_distant || self->decoded_bytes <= UNITS_OF_A_WHOLE_GROUP * cut->unit_bytes;
    uint64_t pieces = stays_whole ? 1 : self->decoded_bytes / (UNITS_OF_A_SLICE * cut->unit_bytes);
    uint64_t each = (rows->group_rows + pieces - 1) / pieces;
    for (; rows->start < rows->group_rows; rows->start += rows->rows) {
        rows->rows = size_min(each, rows->group_rows - rows->start);
        extend(self, rows->group_start + rows->start, rows->rows);
        slice_write(&self->section.layout, rows);
        self->held_bytes += self->decoded_bytes / pieces;
        if ((!stays_whole || self->held_bytes >= cut->unit_bytes ||
             self->section.layout.size > cut->text_bytes / 16) &&
            !give_section(self))
            return false;
    }
    return true;
}

/* Neighbouring chunks are read as one. */
static bool copy_pages(cutter *self)
{
    slice_column *next = self->group.columns, *end = next + self->group.column_count;
    buffer *piece = NULL;
    bool ok = true;
    buffer_room(&self->text, self->stored_bytes);
    while (ok && next && next < end) {
        uint64_t start = next->offset, size = 0;
        for (; next < end && next->offset == start + size; size += next++->stored_bytes)
            next->offset = self->text->size + size;
        bool is_alone = !self->text->size;
        ok = self->file->pages.read(&self->file->pages, NULL, start, size, is_alone ? &self->text : &piece,
                                    self->why);
        if (ok && !is_alone) {
            memcpy(buffer_room(&self->text, size), piece->data, size);
            self->text->size += size;
        }
    }
    buffer_release(piece);
    return ok;
}

static slice_reader start_reading(cutter *self, const table_format *table, file_section *whole,
                                  long_row_permit *permit, scratch_file *scratch, size_t memory_bytes)
{
    slice_reader reader = {
        {.files = &self->file->pages,
         .scratch = scratch,
         .memory_bytes = memory_bytes,
         .ahead_bytes = self->file->is_distant ? memory_bytes / 4 / (self->group.column_count + 1) : 0,
         .value_limit_bytes = self->file->input->files->request->row_limit_bytes,
         .permit = permit,
         .why = self->why},
        .table = table};
    *whole = section_at(self->file, self->group.group_start);
    slice_write(&whole->layout, &self->group);
    slice_reader_begin(&reader, whole, (span){0});
    return reader;
}

static bool recut_group(cutter *self)
{
    const parquet_cut *cut = self->cut;
    scratch_file *scratch = local_scratch_new(self->file->input->files->request->temp_dir);
    long_row_permit alone = {0};
    file_section whole;
    slice_reader reader = start_reading(self, &cut->plan->format, &whole, &alone, scratch, cut->memory_bytes);
    size_t size =
        size_min(size_min(cut->unit_bytes, TEXTS_OF_A_PIECE * cut->text_bytes), cut->memory_bytes / 4 + 1);
    bool ok = true;
    for (uint64_t row = self->group.group_start, end = row + self->group.rows, rows = 0; ok && row < end;
         row += rows) {
        ok = recut_next(&reader, size, &self->text, &self->section.layout, &rows);
        extend(self, row, rows);
        ok = ok && give_section(self);
    }
    slice_reader_free(&reader);
    scratch->release(scratch);
    bytes_free(&whole.layout);
    return ok;
}

static bool cut_texts(cutter *self)
{
    const parquet_cut *cut = self->cut;
    bool stays_whole =
        self->decoded_bytes <= UNITS_OF_A_WHOLE_GROUP * cut->unit_bytes &&
        self->stored_bytes <= size_min(TEXTS_OF_A_WHOLE_GROUP * cut->text_bytes, cut->memory_bytes);
    if (!stays_whole || buffer_span(self->text).size + self->stored_bytes > cut->text_bytes)
        if (!give_section(self))
            return false;
    if (!stays_whole)
        return recut_group(self);
    if (!copy_pages(self))
        return false;
    extend(self, self->group.group_start, self->group.rows);
    slice_write(&self->section.layout, &self->group);
    self->held_bytes += self->decoded_bytes;
    return (self->held_bytes < cut->unit_bytes && self->section.layout.size <= cut->text_bytes / 16) ||
           give_section(self);
}

static bool describe_group(cutter *self)
{
    const table_format *table = &self->cut->plan->format;
    for (uint32_t column = 0; column < table->columns - table->added_columns; column++)
        if (table->described[column].is_needed && !add_column(self, table, column))
            return false;
    return true;
}

bool parquet_cut_file(parquet_file *file, parquet_cut *cut, failure *why)
{
    cutter self = {file, cut, .why = why};
    bool ok = true;
    while (ok && file->footer.groups_left) {
        bool is_read = next_group(&self);
        if (is_read && (!self.group.rows || parquet_bounds_rule_out(file, cut->plan)))
            cut->ruled_out_rows += self.group.rows;
        else if (!is_read || !describe_group(&self))
            ok = parquet_file_fail(file, why);
        else
            ok = cut->is_for_ranges ? cut_ranges(&self) : cut_texts(&self);
    }
    ok = ok && give_section(&self);
    free(self.group.columns);
    bytes_free(&self.section.layout);
    buffer_release(self.text);
    return ok;
}

static bool refuse_room(scratch_file *self, span text, failure *why)
{
    (void)self, (void)text;
    return fail(why, STATUS_SYSTEM, "a page is too large for a sample");
}

static void keep_nothing(scratch_file *self)
{
    (void)self;
}

chunk parquet_cut_sample(parquet_file *file, const table_plan *plan, const uint32_t *columns, size_t count,
                         size_t size)
{
    failure later; /* the chunker meets it again */
    cutter self = {file, .why = &later};
    bool ok = true;
    const table_format *table = &plan->format;
    while (ok && (!self.group.rows || parquet_bounds_rule_out(file, plan)))
        ok = file->footer.groups_left && next_group(&self);
    bool *is_added = allocate(table->columns, sizeof *is_added);
    for (size_t i = 0; ok && i < count; is_added[columns[i++]] = true)
        ok = is_added[columns[i]] || add_column(&self, table, columns[i]);
    free(is_added);
    chunk rows = {0};
    if (ok) {
        scratch_file none = {.append = refuse_room, .clear = keep_nothing};
        long_row_permit alone = {0};
        file_section whole;
        slice_reader reader = start_reading(&self, table, &whole, &alone, &none, SAMPLE_MEMORY_BYTES);
        self.section = section_at(file, self.group.group_start);
        if (recut_next(&reader, size, &self.text, &self.section.layout, &self.section.rows))
            rows = chunk_of(self.section, self.text);
        slice_reader_free(&reader);
        bytes_free(&whole.layout);
    }
    free(self.group.columns);
    return rows;
}
