#include "master/input/typed/parquet_file.h"

#include "common/base/url.h"
#include "master/input/columns.h"

#include <assert.h>
#include <stdlib.h>

#define USUAL_TAIL_BYTES (64 * KIB - SLACK_BYTES)
#define SPOOL_PIECE_BYTES (256 * KIB - SLACK_BYTES)
enum { USUAL_STRING_BYTES = 10 };

static const listed_file *listed_of(const parquet_file *file)
{
    return &file->input->files->list.files[file->index];
}

bool parquet_file_fail(const parquet_file *file, failure *why)
{
    return fail_within(why, "%s", show_path(listed_of(file)->path).text);
}

static bool read_range(range_reader *base, const stored_file *unused, uint64_t offset, size_t size,
                       buffer **text, failure *why)
{
    (void)unused;
    const parquet_file *file = (parquet_file *)base;
    size = size_min(size, file->size - size_min(offset, file->size));
    if (*text)
        (*text)->size = 0;
    buffer_grow(text, size);
    (*text)->size = size;
    span tail = buffer_span(*text == file->tail ? NULL : file->tail);
    uint64_t tail_start = file->size - tail.size;
    size_t unseen = size_min(size, tail_start - size_min(offset, tail_start));
    if (unseen < size)
        memcpy((*text)->data + unseen, tail.data + (offset + unseen - tail_start), size - unseen);
    if (!unseen)
        return true;
    if (file->spool)
        return temp_file_read(file->spool, (*text)->data, unseen, offset, why);
    ssize_t got = file->stored->read_at(file->stored, (*text)->data, unseen, offset, why);
    return got >= 0 && ((size_t)got == unseen || fail_file_changed(listed_of(file)->path, why));
}

static bool spool_all(byte_stream *text, temp_file *spool, failure *why)
{
    buffer *piece = buffer_new(SPOOL_PIECE_BYTES);
    ssize_t got;
    do
        got = byte_stream_read(text, piece->data, SPOOL_PIECE_BYTES, why);
    while (got > 0 && temp_file_append(spool, (span){piece->data, (size_t)got}, why));
    buffer_release(piece);
    return got == 0;
}

static bool find_bytes(parquet_file *self, table_file *file, failure *why)
{
    file_state *state = file_state_at(self->input, self->index);
    byte_stream *text = file->front.text;
    if (text && text->read_at && !state->pipe) {
        self->stored = text;
        self->is_distant = path_is_url(listed_of(self)->path);
        self->size = listed_of(self)->size;
        return true;
    }
    temp_file *spool = state->pipe ? &state->whole_pipe : &self->own_spool;
    self->spool = spool;
    if (!spool->size) {
        spool->folder = self->input->files->request->temp_dir;
        if (state->pipe)
            state->pipe->keep = false;
        if (!spool_all(text, spool, why)) {
            temp_file_close(spool);
            return false;
        }
    }
    self->size = spool->size;
    return true;
}

static bool read_tail(parquet_file *file, size_t size, failure *why)
{
    buffer *longer = NULL;
    size = size_min(size, file->size);
    bool ok = read_range(&file->pages, NULL, file->size - size, size, &longer, why);
    buffer_release(file->tail);
    file->tail = longer;
    return ok;
}

static bool read_footer(parquet_file *file, failure *why)
{
    if (!read_tail(file, USUAL_TAIL_BYTES, why))
        return false;
    span tail = buffer_span(file->tail);
    size_t size, limit = file->input->files->request->memory_bytes;
    if (!footer_find_size(span_from(tail, tail.size - size_min(tail.size, PARQUET_TAIL_BYTES)), file->size,
                          &size, why))
        return parquet_file_fail(file, why);
    if (size > limit) {
        fail(why, STATUS_SYSTEM,
             "the Parquet file's footer is too large for this --memory; it needs to be over %zuM",
             8 * size / MIB + 1);
        return parquet_file_fail(file, why);
    }
    size_t end_bytes = size + PARQUET_TAIL_BYTES;
    if (end_bytes > tail.size && !read_tail(file, end_bytes, why))
        return false;
    span text = {file->tail->data + file->tail->size - end_bytes, size};
    return footer_parse(&file->footer, text, file->size - end_bytes, why) || parquet_file_fail(file, why);
}

uint32_t parquet_file_field(const parquet_file *file, size_t column)
{
    const input_file *description = &file_state_at(file->input, file->index)->description;
    if (description->order)
        return column < description->order_count ? description->order[column] : NO_FIELD;
    return column < file->footer.column_count ? (uint32_t)column : NO_FIELD;
}

static void take_types(const parquet_file *file, size_t known_columns)
{
    table *input = file->input;
    input->types = reallocate(input->types, input->columns, sizeof *input->types);
    for (size_t column = 0; column < input->columns; column++) {
        uint32_t field = parquet_file_field(file, column);
        if (field == NO_FIELD)
            continue;
        assert(file->footer.columns && field < file->footer.column_count);
        column_type own = file->footer.columns[field].element.type;
        input->types[column] = column < known_columns ? column_type_common(input->types[column], own) : own;
    }
}

static bool take_columns(const parquet_file *file, failure *why)
{
    table *input = file->input;
    const parquet_footer *footer = &file->footer;
    const input_options *options = input->files->request->options;
    size_t count = footer->column_count, known_columns = input->types ? input->columns : 0;
    if (options->column_count && options->column_count != count)
        return fail(why, STATUS_INPUT, "--columns has %zu names, but the Parquet file has %zu columns",
                    options->column_count, count);
    bytes *names = allocate(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = bytes_copy(options->column_count ? bytes_span(&options->column_names[i])
                                                    : footer->columns[i].element.name);
    if (!columns_take_names(input, file->index, names, NULL, count, why))
        return false;
    if (!input->files->is_open)
        take_types(file, known_columns);
    return true;
}

bool parquet_file_open(table_file *file, failure *why)
{
    parquet_file *self = file->parquet = allocate(1, sizeof *self);
    *self = (parquet_file){{.read = read_range}, file->input, .index = file->index};
    file_state *state = file_state_at(file->input, file->index);
    if (!find_bytes(self, file, why) || !read_footer(self, why))
        return false;
    if (!state->is_described && !take_columns(self, why))
        return parquet_file_fail(self, why);
    state->is_described = true;
    file->is_empty = false;
    return true;
}

void parquet_file_free(parquet_file *file)
{
    if (!file)
        return;
    footer_free(&file->footer);
    buffer_release(file->tail);
    temp_file_close(&file->own_spool);
    free(file);
}

uint64_t parquet_file_decoded_bytes(const parquet_file *file, size_t field)
{
    const footer_chunk *chunk = &file->footer.chunks[field];
    uint64_t rows = file->footer.group_rows, width = file->footer.columns[field].element.type.width;
    /* A dictionary hides how long its strings are. */
    uint64_t usual = chunk->least.data ? (chunk->least.size + chunk->most.size) / 2 : USUAL_STRING_BYTES;
    return width ? rows * (size_min(width, KIB) + 1)
                 : size_max(chunk->plain_bytes, rows * (size_min(usual, KIB) + 1));
}
