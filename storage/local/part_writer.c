#include "storage/local/part_writer.h"

#include "storage/local/output_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    output_writer base;
    part_settings settings;
    shown label;
    output_file *file; /* while a part is open */
    int fd;
    bytes name; /* until a receipt has taken it */
} part_writer;

/* Network storage reports a full disk only now. */
static bool close_part(output_writer *base, failure *why)
{
    part_writer *self = (part_writer *)base;
    if (!self->file)
        return true;
    bool is_cut = output_file_end(self->file);
    self->file = NULL;
    bytes_free(&self->name);
    return (close(self->fd) == 0 && is_cut) || fail_to_write(&self->label, why);
}

static bool open_part(part_writer *self, uint64_t unit, failure *why)
{
    const part_settings *given = &self->settings;
    int folder = data_folder_open(given->access, given->folder, why);
    if (folder < 0)
        return false;
    buffer *header = compress_text(given->packing, given->header);
    bytes_printf(&self->name, "%" PRIu32 "-%zu-%" PRIx64, given->epoch, *given->phase, unit);
    self->fd = openat(folder, (const char *)self->name.data, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (self->fd >= 0) {
        self->file = output_file_new(self->fd, self->label);
        output_file_write_behind(self->file);
        /* The master may be another user, and it decides who else can reach the part. */
        if (!given->access->is_own_process)
            fchmod(self->fd, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    } else {
        bytes_free(&self->name);
    }
    bool ok = (self->file && output_file_append(self->file, buffer_span(header))) ||
              fail_to_write(&self->label, why);
    buffer_release(header);
    close(folder);
    return ok;
}

static bool write_frame(output_writer *base, uint64_t unit, uint64_t offset, buffer *frame, failure *why)
{
    (void)offset;
    part_writer *self = (part_writer *)base;
    bool ok = (self->file || open_part(self, unit, why)) &&
              (output_file_append(self->file, buffer_span(frame)) || fail_to_write(&self->label, why));
    buffer_release(frame);
    return ok;
}

static bool end_unit(output_writer *base, unit_receipt *receipt, failure *why)
{
    part_writer *self = (part_writer *)base;
    receipt->part_name = self->name;
    self->name = (bytes){0};
    if (!self->file || output_file_size(self->file) < self->settings.part_bytes)
        return true;
    receipt->part_bytes = output_file_size(self->file);
    return close_part(base, why);
}

static void release(output_writer *base)
{
    close_part(base, &(failure){0});
    free(base);
}

output_writer *part_writer_new(part_settings settings)
{
    part_writer *self = allocate(1, sizeof *self);
    char *label = string_printf("a part in %s", (const char *)settings.folder->data);
    *self = (part_writer){{write_frame, end_unit, close_part, release}, settings, .label = show_path(label)};
    free(label);
    return &self->base;
}
