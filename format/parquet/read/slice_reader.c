#include "format/parquet/read/slice_reader.h"

#include "common/base/group.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zstd.h>

/* The most that a group's values should take, so that what is made of them stays in cache. */
#define GROUP_BYTES (256 * KIB)
enum { BATCH_CELLS = 32 * 1024, WINDOWS_OF_A_COLUMN = 8 };

static void end_group(slice_reader *self)
{
    for (size_t i = 0; i < self->column_count; i++)
        column_reader_free(&self->columns[i]);
    free(self->columns);
    self->columns = NULL;
    self->column_count = 0;
    self->can_resume = false;
    if (self->source.scratch)
        self->source.scratch->clear(self->source.scratch);
}

static void begin_group(slice_reader *self)
{
    const slice *rows = &self->current;
    page_source *source = &self->source;
    end_group(self);
    size_t count = rows->column_count, each = source->memory_bytes / WINDOWS_OF_A_COLUMN / (count + 1);
    source->window_bytes = buffer_fit(size_clamp(each, size_min(4 * KIB, 2 * MIB / (count + 1)), 64 * KIB));
    self->columns = allocate(count + 1, sizeof *self->columns);
    self->column_count = count;
    for (size_t i = 0; i < count; i++) {
        const slice_column *about = &rows->columns[i];
        column_reader_init(&self->columns[i], source, about, rows->group_rows,
                           size_clamp(BATCH_CELLS / count, 4, GROUP_ROWS));
        if (!source->text.data && rows->rows == rows->group_rows)
            range_reader_expect(source->files, source->file, about->offset, about->stored_bytes);
    }
    self->row = rows->group_start;
    self->groups_begun++;
}

static const char *file_name(const slice_reader *self)
{
    return (const char *)self->source.file->name.data;
}

/* Failures of the storage name the file themselves. */
static bool fail_in_column(slice_reader *self, const column_reader *column)
{
    self->can_resume = false;
    failure *why = self->source.why;
    shown file = show_path(file_name(self));
    return !strstr(why->text, file.text) || strstr(why->text, "Parquet")
               ? fail_within(why, "%s: column \"%s\", near row %" PRIu64, file.text,
                             show(bytes_span(&self->table->described[column->about.column].name)).text,
                             self->row + 1)
               : false;
}

/* A later slice of the same row group goes on from where the last one ended, so that a thread unpacks a page
 * once, however many slices it spans. */
static bool begin_slice(slice_reader *self)
{
    uint64_t last_group = self->current.group_start;
    slice_read(&self->layout, self->table->columns, &self->current);
    if (self->layout.has_failed)
        return fail(self->source.why, STATUS_SYSTEM, "the description of a Parquet row group is damaged");
    uint64_t start = self->current.group_start + self->current.start;
    if (!self->can_resume || self->current.group_start != last_group || start < self->row)
        begin_group(self);
    for (size_t i = 0; i < self->column_count; i++)
        if (!column_reader_skip(&self->columns[i], start - self->row))
            return fail_in_column(self, &self->columns[i]);
    self->row = start;
    self->end_row = start + self->current.rows;
    self->can_resume = !self->source.text.data;
    return true;
}

static void pass_last_rows(slice_reader *self)
{
    for (size_t i = 0; i < self->column_count; i++)
        self->columns[i].at += self->count;
    self->row += self->count;
    self->count = 0;
}

void slice_reader_begin(slice_reader *self, const file_section *section, span text)
{
    pass_last_rows(self);
    uint64_t file = section->position >> POSITION_OFFSET_BITS;
    self->can_resume &= file == self->file && !text.data;
    self->file = file;
    self->source.file = &section->file.stored;
    self->source.text = text;
    self->layout = (thrift_reader){bytes_span(&section->layout), false};
    self->end_row = self->row;
}

bool slice_reader_locate(const slice_reader *self, size_t row)
{
    return fail_within(self->source.why, "%s: row %" PRIu64, show_path(file_name(self)).text,
                       self->row + row + 1);
}

static bool limit_bytes(slice_reader *self, size_t *count)
{
    size_t sizes[GROUP_ROWS] = {0}, fitting = 1;
    for (size_t i = 0; i < self->column_count; i++) {
        span values[GROUP_ROWS];
        column_reader_values(&self->columns[i], *count, values);
        for (size_t row = 0; row < *count; row++)
            sizes[row] += values[row].size;
    }
    for (size_t total = sizes[0]; fitting < *count && total + sizes[fitting] <= GROUP_BYTES;)
        total += sizes[fitting++];
    *count = fitting;
    if (sizes[0] <= self->source.value_limit_bytes)
        return true;
    row_fail_too_long("a row", self->source.value_limit_bytes, "", self->source.why);
    return slice_reader_locate(self, 0);
}

bool slice_reader_next(slice_reader *self, size_t max_rows)
{
    pass_last_rows(self);
    while (self->row == self->end_row) {
        if (self->row == self->current.group_start + self->current.group_rows)
            end_group(self);
        if (!self->layout.rest.size)
            return true;
        if (!begin_slice(self))
            return false;
    }
    size_t count = size_min(max_rows, self->end_row - self->row), longest = 0;
    column_reader *end = self->columns + self->column_count;
    for (column_reader *column = self->columns; column < end; column++)
        if (!column_reader_prepare(column, &count))
            return fail_in_column(self, column);
    for (column_reader *column = self->columns; column < end; column++) {
        if (!column_reader_fill(column, &count))
            return fail_in_column(self, column);
        longest += column->longest;
    }
    if (longest * count > GROUP_BYTES && !limit_bytes(self, &count))
        return false;
    self->count = count;
    return true;
}

void slice_reader_free(slice_reader *self)
{
    end_group(self);
    free(self->current.columns);
    ZSTD_freeDCtx(self->source.zstd);
}
