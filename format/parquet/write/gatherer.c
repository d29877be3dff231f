/* One thread's share of a Parquet output. */
#include "common/base/group.h"
#include "format/columnar.h"
#include "format/parquet/write/file_index.h"

#include <stdlib.h>

/* A unit with less than this leaves its rows loose, for the assembler to put with those of others. */
enum { USEFUL_ROWS = 16 * 1024 };
#define USEFUL_BYTES (4 * MIB)

typedef struct {
    row_gatherer base;
    gather_settings settings;
    row_group rows;
    bool is_building;
    buffer *loose;
    size_t loose_rows;
    file_index index;
} gatherer;

static bool give(gatherer *self, buffer *frame)
{
    return self->settings.give(self->settings.context, frame);
}

static bool give_group(gatherer *self)
{
    if (!self->rows.rows)
        return true;
    buffer *frame = row_group_finish(&self->rows);
    if (self->settings.style != GATHER_FILE_FOR_EACH_UNIT)
        return give(self, frame);
    frame_parts parts = frame_open(buffer_span(frame));
    file_index_add(&self->index, parts);
    frame->size = parts.pages.size;
    if (self->index.group_count > 1 || give(self, buffer_copy(span_of(PARQUET_MARK))))
        return give(self, frame);
    buffer_release(frame);
    return false;
}

static bool give_footer(gatherer *self)
{
    bytes before = {0}, after = {0};
    file_index_end(&self->index, &before, &after);
    bytes_append(&before, bytes_span(&self->index.groups));
    bytes_append(&before, bytes_span(&after));
    bool ok = give(self, buffer_copy(bytes_span(&before)));
    bytes_free(&before);
    bytes_free(&after);
    return ok;
}

static buffer *take_loose(gatherer *self)
{
    frame_end_rows(&self->loose);
    buffer *frame = self->loose;
    self->loose = NULL;
    self->loose_rows = 0;
    return frame;
}

static bool build(gatherer *self, const span *rows, size_t count)
{
    for (size_t some; count; rows += some, count -= some) {
        some = count;
        if (!row_group_add(&self->rows, rows, &some, self->settings.why) ||
            (row_group_is_full(&self->rows) && !give_group(self)))
            return false;
    }
    return true;
}

static bool build_loose(gatherer *self)
{
    buffer *frame = take_loose(self);
    frame_parts parts = frame_open(buffer_span(frame));
    bool ok = true;
    while (ok && parts.rest.rest.size) {
        span rows[GROUP_ROWS];
        ok = build(self, rows, frame_next_rows(&parts, rows));
    }
    buffer_release(frame);
    self->is_building = true;
    return ok;
}

static bool add(row_gatherer *base, const span *rows, size_t count)
{
    gatherer *self = (gatherer *)base;
    bool may_build = self->settings.style != GATHER_ONLY;
    size_t most_bytes =
        may_build ? size_min(USEFUL_BYTES, self->rows.limit_bytes / 2) : self->settings.frame_bytes;
    while (count && !self->is_building) {
        size_t some = 0, size = buffer_span(self->loose).size;
        while (some < count && size < most_bytes)
            size += rows[some++].size;
        frame_add_rows(&self->loose, rows, some);
        self->loose_rows += some;
        rows += some;
        count -= some;
        if ((self->loose->size >= most_bytes || self->loose_rows >= USEFUL_ROWS) &&
            !(may_build ? build_loose(self) : give(self, take_loose(self))))
            return false;
    }
    return build(self, rows, count);
}

static bool give_all(gatherer *self)
{
    return (!self->loose || give(self, take_loose(self))) && give_group(self) &&
           (!self->index.group_count || give_footer(self));
}

static bool end_unit(row_gatherer *base, bool ok)
{
    gatherer *self = (gatherer *)base;
    gather_style style = self->settings.style;
    if (ok && style == GATHER_ACROSS_UNITS)
        return true;
    ok = ok && give_all(self);
    if (!ok) {
        buffer_release(take_loose(self));
        row_group_clear(&self->rows);
    }
    file_index_clear(&self->index);
    self->is_building = style == GATHER_FILE_FOR_EACH_UNIT;
    return ok;
}

static bool close_gatherer(row_gatherer *base)
{
    return give_all((gatherer *)base);
}

static void release(row_gatherer *base)
{
    gatherer *self = (gatherer *)base;
    row_group_free(&self->rows);
    buffer_release(self->loose);
    file_index_clear(&self->index);
    free(self);
}

row_gatherer *format_gatherer_new(const gather_settings *settings)
{
    gatherer *self = allocate(1, sizeof *self);
    *self = (gatherer){{add, end_unit, close_gatherer, release},
                       *settings,
                       .is_building = settings->style == GATHER_FILE_FOR_EACH_UNIT,
                       .index = {settings->output, .codec = parquet_codec_of(settings->packing)}};
    row_group_init(&self->rows, settings->output, settings->packing, settings->memory_bytes);
    return &self->base;
}
