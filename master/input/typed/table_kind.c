#include "master/input/typed/table_kind.h"

#include "format/jsonl/members.h"
#include "format/jsonl/syntax.h"

/* A header may start with these letters too, but has no control character after them. */
bool table_kind_is_parquet(span start)
{
    return start.size > 4 && (memcmp(start.data, "PAR1", 4) == 0 || memcmp(start.data, "PARE", 4) == 0) &&
           ((start.data[4] < ' ' && !strchr("\t\n\r\1", start.data[4])) || start.data[4] >= 0xf8 ||
            memchr(start.data, 0, size_min(start.size, 64)));
}

/* Indented JSON and an array of objects count, so that they are refused with the right advice. Delimited text
 * whose first field is JSON does not. */
static bool starts_json(span line)
{
    const uint8_t *end = line.data + line.size, *start = json_pass_spaces(line.data, end), *at = start;
    bool is_list = at < end && *at == '[';
    at = json_pass_spaces(at + is_list, end);
    if (at == end || *at != '{')
        return is_list && at == end;
    at = json_pass_spaces(at + 1, end);
    if (at < end && *at != '"' && *at != '}')
        return false;
    const uint8_t *after = json_pass_other(start, end);
    return !after || after >= end || !strchr(",\t;|\1", *after) || json_pass_spaces(after + 1, end) == end;
}

static bool is_named_json(const char *path)
{
    return strcasestr(basename(path), ".jsonl") || strcasestr(basename(path), ".ndjson");
}

/* FORMAT_COUNT if the file is blank. */
static format_kind kind_of(table_file *file)
{
    preview *front = &file->front;
    const input_options *options = file->input->files->request->options;
    if (table_kind_is_parquet(byte_stream_ahead(front->text)))
        return FORMAT_PARQUET;
    const dialect lines = dialect_of_lines(options);
    row_extent row;
    preview_drop_lines(front, options->skip_rows);
    if (!preview_first_row(front, &lines, &row))
        return FORMAT_COUNT;
    /* Its name and a later line show that a first line which is cut short, or a comment, is only a bad row.
     */
    span ahead = byte_stream_ahead(front->text);
    if (is_named_json(file->stored->name) && memmem(ahead.data, ahead.size, "\n{\"", 3))
        return FORMAT_JSONL;
    return starts_json(json_line_text(preview_row_text(front, &row))) ? FORMAT_JSONL : FORMAT_TEXT;
}

bool table_kind_settle(table_file *file)
{
    table *input = file->input;
    const input_options *options = input->files->request->options;
    format_kind found = kind_of(file);
    file->is_blank = found == FORMAT_COUNT;
    if (file->front.failed || file->is_blank)
        return !file->front.failed;
    if (!input->files->has_kind) {
        input->kind = options->has_format ? options->format : found;
        input->files->has_kind = true;
    }
    /* A line that does not look like JSON may be one bad row. */
    bool is_text = found != FORMAT_PARQUET && input->kind != FORMAT_PARQUET;
    if (found == input->kind || (is_text && (options->has_format || input->kind == FORMAT_JSONL)))
        return true;
    return fail(file->front.why, STATUS_INPUT, "%s: the file is %s%s, %s", show_path(file->stored->name).text,
                found == FORMAT_TEXT ? "not " : "", format_name(found == FORMAT_TEXT ? input->kind : found),
                options->has_format ? "against --format" : "unlike the table's first file");
}

format_kind table_kind_by_name(const table_request *request)
{
    if (request->options->has_format)
        return request->options->format;
    return is_named_json(request->paths[0]) ? FORMAT_JSONL : FORMAT_TEXT;
}
