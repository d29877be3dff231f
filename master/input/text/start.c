#include "master/input/text/start.h"

#include "master/input/columns.h"
#include "master/input/folder_keys.h"
#include "master/input/names.h"
#include "master/input/text/detect.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* Keys that folders or --file-column supply are no help in finding a header. */
static void keep_header_keys(const table_file *file)
{
    table_files *files = file->input->files;
    const table_request *request = files->request;
    const char *file_column = request->options->file_column;
    folder_keys supplied = folder_keys_of(file->input->name, file->stored->name);
    files->header_key_count = 0;
    files->header_keys =
        reallocate(files->header_keys, request->key_name_count + 1, sizeof *files->header_keys);
    for (const span *name = request->key_names; name < request->key_names + request->key_name_count; name++)
        if (!folder_keys_find(&supplied, *name) &&
            !(file_column && column_names_alike(*name, span_of(file_column))))
            files->header_keys[files->header_key_count++] = *name;
    folder_keys_free(&supplied);
}

static table_request header_request(const table_files *files)
{
    table_request request = *files->request;
    request.key_names = files->header_keys;
    request.key_name_count = files->header_key_count;
    return request;
}

static bytes *names_of(const table_file *file, const row_extent *header, bool raw)
{
    const table *input = file->input;
    bytes *names = header_names(&file->front, &input->format, header, raw);
    if (!input->files->has_row_names)
        return names;
    names = reallocate(names, header->fields + 1, sizeof *names);
    memmove(names + 1, names, header->fields * sizeof *names);
    names[0] = bytes_copy(span_of(""));
    return names;
}

/* Gives the table its names, or checks a later file's against them. */
static bool take_names(table_file *file, const row_extent *header)
{
    table *input = file->input;
    file_state *state = file_state_at(input, file->index);
    if (state->is_described)
        return true;
    state->description.text.header = preview_mark_header(&file->front, &input->format, header);
    return columns_take_names(input, file->index, names_of(file, header, false),
                              input->files->is_open ? NULL : names_of(file, header, true),
                              header->fields + input->files->has_row_names, file->front.why) ||
           preview_fail_at(&file->front, header->start);
}

static bool fail_one_name_short(table_file *file, const row_extent *header)
{
    preview *front = &file->front;
    uint32_t rows_start = first_rows_start(front, &file->input->format, header);
    fail(front->why, STATUS_INPUT,
         "every row has %u fields, but the header has %u; if it lacks a name, give them all with --for %zu "
         "--skip-rows %" PRIu64 " --columns NAMES",
         header->fields + 1, header->fields, file->input->files->request->place,
         preview_line_at(front, rows_start) - 1);
    return preview_fail_at(front, rows_start);
}

/* Notes what a message about the table's keys may need. */
static void note_header(table_file *file, const found_header *found)
{
    table *input = file->input;
    const table_request *request = input->files->request;
    bool has_name = false;
    for (size_t i = 0; i < input->files->header_key_count; i++)
        has_name |= !column_number(input->files->header_keys[i]);
    input->header_is_doubtful =
        !has_name && !request->options->header &&
        !first_rows_show_header(&file->front, &input->format, &found->row, input->files->has_row_names);
    if (found->later_keys_at)
        input->key_names_line = preview_line_at(&file->front, found->later_keys_at);
}

static bool pass_header(table_file *file, uint32_t titles, const rows_verdict *first_rows)
{
    preview *front = &file->front;
    const dialect *format = &file->input->format;
    const table_request request = header_request(file->input->files);
    found_header found;
    if (!header_find(front, format, &request, &found) ||
        !preview_check_columns(front, format, request.place, &found.row) || !take_names(file, &found.row))
        return false;
    if (first_rows && first_rows->lacks_a_name && found.has_keys)
        return fail_one_name_short(file, &found.row);
    if (first_rows)
        note_header(file, &found);
    uint32_t rows_start = first_rows_start(front, format, &found.row);
    preview_drop(front, found.row.start);
    warn_of_titles(file, titles + found.titles);
    preview_drop(front, rows_start - found.row.start);
    front->skipped += found.titles + found.notes + found.blank_rows + (rows_start != found.row.next);
    return true;
}

static void describe_rows(table_file *file, line_ending ending)
{
    table *input = file->input;
    file_state *state = file_state_at(input, file->index);
    input_file *description = &state->description;
    row_extent row;
    bool has_rows = preview_first_row(&file->front, &input->format, &row);
    if (state->is_described)
        return;
    uint32_t width =
        input_file_width(description, description->order ? (uint32_t)description->order_count
                                                         : input->columns - input->added_columns);
    description->most_fields = has_rows ? first_rows_most_fields(width, &row) : width;
    /* Between runs of spaces, a field that is missing may be any. */
    description->text.usual_ending = input->files->rewritten.separator.is_spaces ? ENDING_NONE : ending;
    state->is_described = true;
}

static rows_verdict settle_dialect(table_file *file, const uint8_t *declared)
{
    table_files *files = file->input->files;
    keep_header_keys(file);
    const table_request request = header_request(files);
    detected_dialect found = detect_dialect(&file->front, &request, declared);
    file->input->format = found.format;
    files->rewritten = found.rewritten;
    files->has_row_names = found.rows.has_row_names;
    file->input->seems_escaped = found.format.doubts_escape && separator_is_control(found.format.separator) &&
                                 first_rows_seem_escaped(byte_stream_ahead(file->front.text));
    return found.rows;
}

void text_start_pass(table_file *file)
{
    table *input = file->input;
    table_files *files = input->files;
    const input_options *options = files->request->options;
    preview *front = &file->front;
    const dialect lines = dialect_of_lines(options);
    bool has_header = options_have_header(options), is_first = !files->is_open && !files->has_dialect;
    row_extent row;
    uint8_t separator;
    if (!preview_first_row(front, &lines, &row))
        return;
    bool is_declared = has_header && detect_separator_line(front, &separator);
    if (has_header)
        header_drop_preamble(front, options);
    rows_verdict first_rows =
        is_first ? settle_dialect(file, is_declared ? &separator : NULL) : (rows_verdict){0};
    if (files->rewritten.separator.size)
        front->text =
            long_separator_open(front->text, &files->rewritten, front->row_limit_bytes, front->line);
    if (!preview_first_row(front, &input->format, &row))
        return;
    line_ending ending = row_ending(byte_stream_ahead(front->text), &row);
    if (has_header && !pass_header(file, is_declared, is_first ? &first_rows : NULL))
        return;
    file->is_empty = false;
    if (is_first && !has_header) {
        if (!options->column_count &&
            !preview_check_columns(front, &input->format, files->request->place, &row))
            return;
        input->columns = options->column_count ? (uint32_t)options->column_count : row.fields;
    }
    if (is_first)
        files->has_dialect = true;
    describe_rows(file, ending);
}
