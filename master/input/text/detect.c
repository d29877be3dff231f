#include "master/input/text/detect.h"

#include "storage/local/folder.h"

#include <strings.h>

typedef struct {
    detected_dialect found;
    uint32_t fields; /* of its header */
    bool has_keys, has_titles, has_empty_name;
} candidate;

typedef struct {
    preview *front;
    const table_request *request;
    uint32_t least_fields; /* rows are not read for a narrower header, which could not win */
} trial;

static dialect dialect_for(const input_options *options, uint8_t separator)
{
    bool has_quote = options->has_quote && !options->no_quote;
    dialect format = dialect_of_lines(options);
    format.separator = separator;
    format.quote = has_quote ? options->quote : '"';
    format.quoting = !has_quote && separator_is_control(separator) ? QUOTING_INSIDE : QUOTING_RFC;
    if (options->no_quote)
        format.quoting = QUOTING_NONE;
    format.doubts_escape = !options->has_escape && separator != '\\' && format.quote != '\\';
    return format;
}

static bool is_named_tsv(const char *path)
{
    const char *dot = strrchr(path, '.');
    return path_ends_with(span_of(path), ".tsv") ||
           (dot && path_ends_with((span){(const uint8_t *)path, (size_t)(dot - path)}, ".tsv"));
}

dialect detect_default(const input_options *options, const char *path)
{
    uint8_t by_name = is_named_tsv(path) && !options->long_separator.size ? '\t' : ',';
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

static row_fit fit_of(const candidate *tried)
{
    return tried->found.rows.fit;
}

static bool is_clean(const candidate *tried)
{
    return fit_of(tried) != FIT_BAD;
}

static bool has_seen(const trial *self, const void *mark, size_t size)
{
    span seen = byte_stream_ahead(self->front->text);
    return memmem(seen.data, seen.size, mark, size);
}

static candidate try_dialect(const trial *self, dialect format)
{
    preview *front = self->front;
    candidate tried = {.found.format = format};
    found_header header;
    if (!header_find(front, &format, self->request, &header))
        return tried;
    tried.fields = header.row.fields;
    tried.has_keys = header.has_keys;
    tried.has_titles = header.titles != 0;
    for (size_t i = 1; header.row.form <= ROW_LITERAL && i < size_min(tried.fields, MAX_COLUMNS); i++)
        tried.has_empty_name |= front->ends[i] == front->ends[i - 1] + 1;
    /* One quoted name may be R's, over two columns. */
    span line = preview_row_text(front, &header.row);
    if (tried.fields >= self->least_fields || (line.size && line.data[0] == format.quote))
        tried.found.rows = first_rows_judge(front, &format, self->request->options, &header.row);
    tried.fields += tried.found.rows.has_row_names;
    if (tried.fields < self->least_fields)
        tried.found.rows = (rows_verdict){.fit = FIT_BAD};
    return tried;
}

static candidate try_marks(const trial *self, dialect format, quoting_rule quoting, uint8_t escape)
{
    format.quoting = quoting;
    format.escape = escape;
    format.doubts_escape &= !escape;
    return try_dialect(self, format);
}

static bool is_better(const candidate *later, const candidate *earlier)
{
    if (later->has_keys != earlier->has_keys)
        return later->has_keys;
    if (is_clean(later) != is_clean(earlier))
        return is_clean(later);
    /* A data row that happens to hold a key's name does not turn a good header into a title. */
    return is_clean(later) ? earlier->has_titles && !later->has_titles : later->fields > earlier->fields;
}

static bool mends(const candidate *escaped, const candidate *plain)
{
    return fit_of(escaped) >= FIT_PADDED && fit_of(escaped) > fit_of(plain) &&
           escaped->has_keys >= plain->has_keys;
}

static candidate try_without_escapes(const trial *self, dialect format)
{
    candidate usual = try_dialect(self, format);
    /* What looks like a title may be the first line of a header with a quoted line break. */
    if (format.quoting != QUOTING_INSIDE || (is_clean(&usual) && !usual.has_titles) ||
        !has_seen(self, &format.quote, 1) ||
        (self->least_fields > 1 && !has_seen(self, &format.separator, 1)))
        return usual;
    candidate quoted = try_marks(self, format, QUOTING_RFC, 0);
    return is_clean(&quoted) && is_better(&quoted, &usual) ? quoted : usual;
}

/* An escape counts either inside quotes, as Spark has it, or in place of them, as databases do. */
static candidate try_given_escape(const trial *self, dialect format, uint8_t escape)
{
    if (format.quoting == QUOTING_NONE || self->request->options->has_quote)
        return try_marks(self, format, format.quoting, escape);
    candidate quoted = try_marks(self, format, QUOTING_RFC, escape),
              bare = try_marks(self, format, QUOTING_NONE, escape);
    if (format.quoting == QUOTING_RFC)
        return mends(&bare, &quoted) && fit_of(&quoted) != FIT_LITERAL &&
                       has_seen(self, (uint8_t[]){escape, format.separator}, 2)
                   ? bare
                   : quoted;
    bool is_quoted = fit_of(&quoted) >= FIT_PADDED && quoted.found.rows.has_escaped_quote;
    return is_quoted || mends(&quoted, &bare) ? quoted : bare;
}

/* A backslash is an escape only where it is what makes the difference. */
static candidate try_backslash(const trial *self, dialect format, candidate usual)
{
    bool is_rfc = usual.found.format.quoting == QUOTING_RFC;
    if (format.quoting != QUOTING_NONE && !(is_rfc && fit_of(&usual) == FIT_EXACT) &&
        has_seen(self, (uint8_t[]){'\\', format.quote}, 2)) {
        candidate plain = is_rfc ? usual : try_marks(self, format, QUOTING_RFC, 0);
        candidate escaped = try_marks(self, format, QUOTING_RFC, '\\');
        if (mends(&escaped, &plain) && fit_of(&escaped) >= fit_of(&usual))
            return escaped;
    }
    /* Among escapes a lone CR is data, so a file with no LF would be one row. */
    if (self->request->options->has_quote || fit_of(&usual) == FIT_EXACT || fit_of(&usual) == FIT_LITERAL ||
        !has_seen(self, "\\", 1) || !has_seen(self, "\n", 1))
        return usual;
    candidate plain = try_marks(self, format, QUOTING_NONE, 0),
              escaped = try_marks(self, format, QUOTING_NONE, '\\');
    return mends(&escaped, &plain) && mends(&escaped, &usual) ? escaped : usual;
}

static candidate try_separator(const trial *self, uint8_t separator)
{
    const input_options *options = self->request->options;
    dialect format = dialect_for(options, separator);
    if (options->escape && options->escape != format.quote && options->escape != separator)
        return try_given_escape(self, format, options->escape);
    candidate usual = try_without_escapes(self, format);
    bool may_win = self->least_fields == 1 || has_seen(self, &separator, 1);
    return format.doubts_escape && may_win ? try_backslash(self, format, usual) : usual;
}

static candidate try_rewritten(const trial *self, const long_dialect *format)
{
    preview *front = self->front;
    failure problem = {0};
    preview rewritten = {.row_limit_bytes = front->row_limit_bytes, .why = &problem};
    rewritten.text =
        long_separator_open(preview_copy_open(front), format, front->row_limit_bytes, front->line);
    candidate tried =
        try_dialect(&(trial){&rewritten, self->request, self->least_fields}, long_separator_result(format));
    tried.found.rewritten = *format;
    if (rewritten.failed)
        tried.found.rows = (rows_verdict){.fit = FIT_BAD};
    byte_stream_free(rewritten.text);
    preview_free(&rewritten);
    return tried;
}

static candidate try_long_separator(const trial *self, long_separator separator)
{
    const input_options *options = self->request->options;
    long_dialect format = {separator, dialect_for(options, ','), false};
    format.marks.escape = options->escape == format.marks.quote ? 0 : options->escape;
    candidate usual = try_rewritten(self, &format);
    if (!format.marks.doubts_escape || fit_of(&usual) == FIT_EXACT ||
        !has_seen(self, (uint8_t[]){'\\', format.marks.quote}, 2))
        return usual;
    format.marks.escape = '\\';
    format.escapes_only_quotes = separator.is_spaces;
    candidate escaped = try_rewritten(self, &format);
    return mends(&escaped, &usual) ? escaped : usual;
}

static bool long_is_better(const trial *self, const candidate *longer, const candidate *best)
{
    const table_request *request = self->request;
    const rows_verdict *rows = &longer->found.rows;
    if (longer->fields < 2 || longer->has_empty_name)
        return false;
    if (!options_have_header(request->options))
        return request->options->column_count && fit_of(longer) == FIT_EXACT && !is_clean(best);
    bool is_one_column = best->fields < 2;
    if (rows->has_row_names && is_one_column)
        return true;
    if (!request->key_name_count || !longer->has_keys)
        return false;
    /* A key that is a word of some name is more likely mistyped. */
    if (longer->found.rewritten.separator.is_spaces)
        return !best->has_keys && (is_clean(longer) || rows->good_rows) && (is_one_column || !is_clean(best));
    return !best->has_keys || (best->has_empty_name && (is_clean(longer) || !is_clean(best)));
}

static candidate try_long_separators(const trial *self, candidate best)
{
    static const long_separator separators[] = {{"::", 2, false}, {"||", 2, false}, {" ", 1, true}};
    bool has_header = options_have_header(self->request->options);
    if (has_header ? best.has_keys && !best.has_empty_name && best.fields > 1 : is_clean(&best))
        return best;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (!has_seen(self, separators[i].text, separators[i].size))
            continue;
        candidate longer = try_long_separator(self, separators[i]);
        if (long_is_better(self, &longer, &best))
            return longer;
    }
    return best;
}

detected_dialect detect_dialect(preview *front, const table_request *request, const uint8_t *declared)
{
    static const uint8_t separators[] = {1, '\t', '|', ';', ','};
    const input_options *options = request->options;
    const trial any = {front, request, 1}, splitting = {front, request, 2};
    if (options->long_separator.size)
        return try_long_separator(&any, options->long_separator).found;
    if (options->has_separator || declared)
        return try_separator(&any, options->has_separator ? options->separator : *declared).found;
    candidate best = {0};
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        if (options->has_quote && !options->no_quote && options->quote == separators[i])
            continue;
        candidate next = try_separator(&splitting, separators[i]);
        if (is_better(&next, &best))
            best = next;
    }
    if (best.fields < 2)
        best = try_separator(&any, detect_default(options, front->text->name).separator);
    return try_long_separators(&splitting, best).found;
}
