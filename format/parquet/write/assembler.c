/* Lays frames end to end as a Parquet file, and ends it with its footer. */
#include "common/base/group.h"
#include "format/columnar.h"
#include "format/parquet/write/file_index.h"

#include <stdlib.h>

typedef struct {
    file_assembler base;
    assembler_settings settings;
    row_group rows; /* that came loose */
    file_index index;
} assembler;

static bool fail_damaged_frame(failure *why)
{
    return fail(why, STATUS_SYSTEM, "a row group was damaged on its way to the Parquet output");
}

static bool write_group(assembler *self, frame_parts frame, byte_sink out, failure *why)
{
    bytes *groups = &self->index.groups;
    if (!file_index_add(&self->index, frame))
        return fail_damaged_frame(why);
    if (self->index.group_bytes > INT32_MAX / 2)
        return fail(
            why, STATUS_SYSTEM,
            "the Parquet output has too many row groups for one file; give -o a folder, or more --memory");
    if (groups->size > self->settings.memory_bytes / 8) {
        if (!self->settings.scratch->append(self->settings.scratch, bytes_span(groups), why))
            return false;
        groups->size = 0;
    }
    return out.write(out.context, frame.pages, why);
}

static bool write_gathered(assembler *self, byte_sink out, failure *why)
{
    if (!self->rows.rows)
        return true;
    buffer *frame = row_group_finish(&self->rows);
    bool ok = write_group(self, frame_open(buffer_span(frame)), out, why);
    buffer_release(frame);
    return ok;
}

static bool add(file_assembler *base, span frame, byte_sink out, failure *why)
{
    assembler *self = (assembler *)base;
    frame_parts parts = frame_open(frame);
    if (parts.rows)
        return (!self->settings.keeps_order || write_gathered(self, out, why)) &&
               write_group(self, parts, out, why);
    while (parts.rest.rest.size) {
        span rows[GROUP_ROWS];
        for (size_t count = frame_next_rows(&parts, rows), done = 0, some; done < count; done += some) {
            some = count - done;
            if (!row_group_add(&self->rows, rows + done, &some, why) ||
                (row_group_is_full(&self->rows) && !write_gathered(self, out, why)))
                return false;
        }
    }
    return !parts.rest.has_failed || fail_damaged_frame(why);
}

static bool write_scratch(scratch_file *scratch, byte_sink out, failure *why)
{
    buffer *piece = buffer_new(buffer_fit(size_min(scratch->size, 256 * KIB)));
    bool ok = true;
    for (uint64_t done = 0; ok && done < scratch->size; done += piece->size) {
        piece->size = size_min(piece->capacity, scratch->size - done);
        ok = scratch->read(scratch, piece->data, piece->size, done, why) &&
             out.write(out.context, buffer_span(piece), why);
    }
    buffer_release(piece);
    return ok;
}

static bool end_file(file_assembler *base, byte_sink out, failure *why)
{
    assembler *self = (assembler *)base;
    if (!write_gathered(self, out, why))
        return false;
    bytes before = {0}, after = {0};
    file_index_end(&self->index, &before, &after);
    bool ok = out.write(out.context, bytes_span(&before), why) &&
              write_scratch(self->settings.scratch, out, why) &&
              out.write(out.context, bytes_span(&self->index.groups), why) &&
              out.write(out.context, bytes_span(&after), why);
    bytes_free(&before);
    bytes_free(&after);
    file_index_clear(&self->index);
    self->settings.scratch->clear(self->settings.scratch);
    return ok;
}

static void release(file_assembler *base)
{
    assembler *self = (assembler *)base;
    row_group_free(&self->rows);
    file_index_clear(&self->index);
    self->settings.scratch->release(self->settings.scratch);
    free(self);
}

file_assembler *format_assembler_new(const assembler_settings *settings)
{
    assembler *self = allocate(1, sizeof *self);
    *self = (assembler){{span_of(PARQUET_MARK), add, end_file, release},
                        *settings,
                        .index = {&self->settings.output, .codec = parquet_codec_of(settings->packing)}};
    row_group_init(&self->rows, &self->settings.output, settings->packing, settings->memory_bytes);
    return &self->base;
}
