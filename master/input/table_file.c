#include "master/input/table_file.h"

#include "format/text/recode.h"
#include "master/input/columns.h"
#include "master/input/detect.h"
#include "master/input/header.h"
#include "master/input/typed/parquet_file.h"
#include "master/input/typed/table_kind.h"

#include <inttypes.h>
#include <stdlib.h>

static bool starts_with(span text, const char *mark, size_t size)
{
    return text.size >= size && memcmp(text.data, mark, size) == 0;
}

static bool fail_wide_text(const table_request *request, const char *path, const char *encoding, failure *why)
{
    /* Without --for, the other tables would be converted too. */
    char *scope = request->tagged ? string_printf("%s", "") : string_printf("--for %zu ", request->place);
    fail(why, STATUS_INPUT, "%s: the text starts with a %s mark; use %s--encoding %s", show_path(path).text,
         encoding, scope, encoding);
    free(scope);
    return false;
}

static bool pass_byte_order_mark(const table_request *request, byte_stream *text, failure *why)
{
    if (!byte_stream_look(text, 4, why))
        return false;
    span start = byte_stream_ahead(text);
    if (starts_with(start, "\xff\xfe\0\0", 4) || starts_with(start, "\0\0\xfe\xff", 4))
        return fail_wide_text(request, text->name, "UTF-32", why);
    if (starts_with(start, "\xff\xfe", 2) || starts_with(start, "\xfe\xff", 2))
        return fail_wide_text(request, text->name, "UTF-16", why);
    byte_stream_skip(text, utf8_mark_size(start));
    return true;
}

/* Read as text, these would give a puzzling error or none. */
static bool refuse_other_formats(byte_stream *text, failure *why)
{
    static const struct {
        const char *mark, *format, *advice;
    } formats[] = {
        {"PK\3\4", "a zip archive or a spreadsheet", "unzip it, or save it as CSV"},
        {"\xd0\xcf\x11\xe0", "a spreadsheet", "save it as CSV"},
        {"SEQ\6", "a Hadoop SequenceFile", "read it through hadoop fs -text"},
        {"\3757zXZ", "compressed with xz", "read it through xzcat"},
        {"BZh91AY&SY", "compressed with bzip2", "read it through bzcat"},
        {"\4\"M\x18", "compressed with lz4", "read it through lz4cat"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (starts_with(byte_stream_ahead(text), formats[i].mark, strlen(formats[i].mark)))
            return fail(why, STATUS_INPUT, "%s: the file is %s, not text, gzip or zstd; %s",
                        show_path(text->name).text, formats[i].format, formats[i].advice);
    return true;
}

static bool open_text(table_file *file, const window_budget *windows, int stop_bell, failure *why)
{
    const table_files *files = file->input->files;
    const listed_file *listed = &files->list.files[file->index];
    pipe_state *stream = files->states[file->index].pipe;
    byte_stream **text = &file->front.text;
    *text = file->stored =
        stream ? pipe_stream_open(listed->path, stream, stop_bell, why) : file_stream_open(listed, why);
    if (!*text || !byte_stream_look(*text, COMPRESSION_MAGIC_BYTES, why) || !refuse_other_formats(*text, why))
        return false;
    file->packing = compression_of(byte_stream_ahead(*text));
    if (file->packing != COMPRESSION_NONE)
        *text = file->packing == COMPRESSION_GZIP ? decompress_gzip(*text) : decompress_zstd(*text, windows);
    if (!byte_stream_look(*text, PARQUET_START_BYTES, why))
        return false;
    if (files->request->options->encoding && !table_kind_is_parquet(byte_stream_ahead(*text))) {
        byte_stream *recoded = recode_open(*text, files->request->options->encoding, why);
        if (!recoded)
            return false;
        *text = recoded;
    }
    return pass_byte_order_mark(files->request, *text, why);
}

static void warn_of_titles(const table_file *file, uint32_t titles)
{
    table_files *files = file->input->files;
    if (titles == 0 || !files->request->warn || atomic_exchange(&files->has_warned_of_titles, true))
        return;
    char *text =
        string_printf("%s: skipped %u title line%s, and took line %" PRIu64 " as the header",
                      show_path(file->stored->name).text, titles, titles == 1 ? "" : "s", file->front.line);
    files->request->warn(files->request->warn_context, text);
    free(text);
}

/* Gives the table its names, or checks a later file's against them. */
static bool take_names(table_file *file, const row_extent *header)
{
    table *input = file->input;
    file_state *state = &input->files->states[file->index];
    if (state->is_described)
        return true;
    bytes *names = header_names(&file->front, &input->format, header, false);
    bytes *raw_names =
        input->files->is_open ? NULL : header_names(&file->front, &input->format, header, true);
    return columns_take_names(input, file->index, names, raw_names, header->fields, file->front.why) ||
           preview_fail_at(&file->front, header->start);
}

static bool pass_header(table_file *file, uint32_t titles)
{
    preview *front = &file->front;
    const dialect *format = &file->input->format;
    found_header found;
    if (!header_find(front, format, file->input->files->request, &found) ||
        !preview_check_columns(front, format, &found.row) || !take_names(file, &found.row))
        return false;
    preview_drop(front, found.row.start);
    warn_of_titles(file, titles + found.titles);
    preview_drop(front, found.row.next - found.row.start);
    front->skipped += found.titles + found.blank_rows;
    return true;
}

static void pass_table_start(table_file *file)
{
    table *input = file->input;
    const table_request *request = input->files->request;
    preview *front = &file->front;
    const dialect lines = dialect_of_lines(request->options);
    bool has_header = options_have_header(request->options),
         is_first = !input->files->is_open && !input->files->has_dialect;
    row_extent row;
    uint8_t separator;
    if (!preview_first_row(front, &lines, &row))
        return;
    bool is_declared = has_header && detect_separator_line(front, &separator);
    if (is_first)
        input->format = detect_dialect(front, request, is_declared ? &separator : NULL);
    if (!preview_first_row(front, &input->format, &row) || (has_header && !pass_header(file, is_declared)))
        return;
    file->is_empty = false;
    if (is_first)
        input->files->has_dialect = true;
    if (is_first && !has_header) {
        size_t named = request->options->column_count;
        if (!named && !preview_check_columns(front, &input->format, &row))
            return;
        input->columns = named ? (uint32_t)named : row.fields;
    }
    file_state *state = &input->files->states[file->index];
    bool has_rows = preview_first_row(front, &input->format, &row);
    uint32_t width = input_file_width(&state->description, state->description.order
                                                               ? (uint32_t)state->description.order_count
                                                               : input->columns - input->added_columns);
    if (!state->is_described)
        state->description.most_fields = has_rows ? detect_most_fields(width, &row) : width;
    state->is_described = true;
}

bool table_file_open(table_file *file, table *input, size_t index, const window_budget *windows,
                     int stop_bell, failure *why)
{
    const table_request *request = input->files->request;
    *file = (table_file){.input = input, .index = index, .is_empty = true};
    preview *front = &file->front;
    *front = (preview){.row_limit_bytes = request->row_limit_bytes, .why = why, .line = 1};
    if (input->files->states[index].whole_pipe.size)
        return parquet_file_open(file, why);
    if (!open_text(file, windows, stop_bell, why))
        return false;
    file->has_text = byte_stream_ahead(front->text).size > 0;
    if (request->tagged) {
        preview_drop_lines(front, request->options->skip_rows);
        byte_stream *lines = front->text;
        front->text = pasted_lines_open(front, request, &input->files->tags);
        file->is_empty = byte_stream_ahead(lines).size == 0;
    } else if (!table_kind_settle(file)) {
        front->failed = true;
    } else if (input->kind == FORMAT_TEXT) {
        pass_table_start(file);
    } else if (input->kind == FORMAT_PARQUET) {
        front->failed = !parquet_file_open(file, why);
    } else {
        file->is_empty = file->is_blank;
    }
    preview_free(front);
    return !front->failed;
}

void table_file_close(table_file *file)
{
    parquet_file_free(file->parquet);
    file->parquet = NULL;
    byte_stream_free(file->front.text);
    file->front.text = file->stored = NULL;
}

bool table_file_is_plain(const table_file *file)
{
    return file->front.text == file->stored && file->input->files->list.files[file->index].is_regular;
}
