#include "master/input/detect.h"

#include "format/text/scanner.h"
#include "master/input/header.h"
#include "storage/local/folder.h"

#include <strings.h>

typedef struct {
    dialect format;
    uint32_t fields; /* of its header */
    bool has_keys, has_titles;
    bool is_clean; /* no bad row follows the header */
} candidate;

static dialect dialect_for(const input_options *options, uint8_t separator)
{
    bool has_quote = options->has_quote && !options->no_quote;
    quoting_rule quoting = !has_quote && separator_is_control(separator) ? QUOTING_INSIDE : QUOTING_RFC;
    return (dialect){separator, has_quote ? options->quote : '"', options->no_quote ? QUOTING_NONE : quoting,
                     options->has_comment, options->comment};
}

static bool is_named_tsv(const char *path)
{
    static const char *const endings[] = {".tsv", ".tsv.gz", ".tsv.zst"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (path_ends_with(span_of(path), endings[i]))
            return true;
    return false;
}

dialect detect_default(const input_options *options, const char *path)
{
    uint8_t by_name = is_named_tsv(path) ? '\t' : ',';
    return dialect_for(options, options->has_separator ? options->separator : by_name);
}

bool detect_separator_line(preview *front, uint8_t *separator)
{
    const dialect lines = dialect_of_lines(&(input_options){0});
    const span mark = span_of("sep=");
    row_extent row;
    if (!preview_peek(front, &lines, 0, &row))
        return false;
    span line = preview_row_text(front, &row);
    if (line.size == mark.size + 3 && line.data[0] == '"' && line.data[line.size - 1] == '"')
        line = (span){line.data + 1, line.size - 2};
    if (line.size != mark.size + 1 || strncasecmp((const char *)line.data, "sep=", mark.size) != 0)
        return false;
    *separator = line.data[mark.size];
    preview_drop(front, row.next);
    front->skipped++;
    return true;
}

uint32_t detect_most_fields(uint32_t columns, const row_extent *first_row)
{
    return (uint32_t)size_clamp(first_row->fields, columns, SCANNER_ROW_FIELDS);
}

static bool rows_are_good(preview *front, const dialect *format, const input_options *options,
                          const row_extent *header)
{
    if (header->form > ROW_IRREGULAR || header->fields > MAX_COLUMNS)
        return false;
    row_width width = {options->column_count ? (uint32_t)options->column_count : header->fields, 0,
                       options->pad};
    row_extent row = {.next = options_have_header(options) ? header->next : header->start};
    failure ignored;
    for (size_t rows = 0; rows < SEARCHED_ROWS && row.next < PREVIEW_SEARCH_BYTES;) {
        if (!preview_peek(front, format, row.next, &row))
            break;
        if (preview_row_is_empty(front, format, &row))
            continue;
        if (rows++ == 0)
            width.most_fields = detect_most_fields(width.columns, &row);
        if (row.form == ROW_UNFINISHED ||
            !row_check(format, &width, byte_stream_ahead(front->text), &row, front->ends, &ignored))
            return false;
    }
    return true;
}

/* Rows are not read for a header of fewer than `least_fields`, which could not win. */
static candidate try_dialect(preview *front, const table_request *request, dialect format,
                             uint32_t least_fields)
{
    found_header found;
    if (!header_find(front, &format, request, &found))
        return (candidate){.format = format};
    bool is_clean =
        found.row.fields >= least_fields && rows_are_good(front, &format, request->options, &found.row);
    return (candidate){format, found.row.fields, found.has_keys, found.titles != 0, is_clean};
}

static bool is_better(const candidate *later, const candidate *earlier)
{
    if (later->has_keys != earlier->has_keys)
        return later->has_keys;
    if (later->is_clean != earlier->is_clean)
        return later->is_clean;
    /* A data row that happens to hold a key's name does not turn a good header into a title. */
    return later->is_clean ? earlier->has_titles && !later->has_titles : later->fields > earlier->fields;
}

static candidate try_separator(preview *front, const table_request *request, uint8_t separator,
                               uint32_t least_fields)
{
    dialect format = dialect_for(request->options, separator);
    candidate usual = try_dialect(front, request, format, least_fields);
    /* What looks like a title may be the first line of a header with a quoted line break. */
    if (format.quoting != QUOTING_INSIDE || (usual.is_clean && !usual.has_titles))
        return usual;
    span seen = byte_stream_ahead(front->text);
    if (!memchr(seen.data, format.quote, seen.size) ||
        (least_fields > 1 && !memchr(seen.data, separator, seen.size)))
        return usual;
    format.quoting = QUOTING_RFC;
    candidate quoted = try_dialect(front, request, format, least_fields);
    return quoted.is_clean && is_better(&quoted, &usual) ? quoted : usual;
}

dialect detect_dialect(preview *front, const table_request *request, const uint8_t *declared)
{
    static const uint8_t separators[] = {1, '\t', '|', ';', ','};
    const input_options *options = request->options;
    if (options->has_separator || declared)
        return try_separator(front, request, options->has_separator ? options->separator : *declared, 1)
            .format;
    candidate best = {0};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (options->has_quote && !options->no_quote && options->quote == separators[i])
            continue;
        candidate next = try_separator(front, request, separators[i], 2);
        if (is_better(&next, &best))
            best = next;
    }
    if (best.fields > 1)
        return best.format;
    return try_separator(front, request, detect_default(options, front->text->name).separator, 1).format;
}
