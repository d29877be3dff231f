/* The options that say how to read a table. */
#include "master/cli/column_list.h"
#include "master/cli/flags.h"
#include "master/cli/where.h"

#include <stdlib.h>

enum {
    FOR,
    FORMAT,
    DELIMITER,
    QUOTE,
    ESCAPE,
    HEADER,
    NO_HEADER,
    COLUMNS,
    UNION,
    FILE_COLUMN,
    PREFIX,
    SUFFIX,
    PAD,
    SKIP_ROWS,
    COMMENT,
    TIME_FORMAT,
    TIME_ZONE,
    ENCODING,
    WHERE,
    NOT_NULL,
    NULL_TEXT
};
enum { LAST_FOR_TABLES_ONLY = PAD }; /* tagged lines take only those after it */

static const char *const input_format_names[] = {"csv", "parquet", "jsonl", NULL};
static const format_kind input_formats[] = {FORMAT_TEXT, FORMAT_PARQUET, FORMAT_JSONL};

static const flag input_table[] = {
    [FOR] = {"for", "N", "apply the input options after it to table N alone", .kind = FLAG_NUMBER, .least = 1,
             .most = MAX_TABLES, .repeats = true},
    [FORMAT] = {"format", "FORMAT", "csv, parquet or jsonl (default: detected)", input_format_names,
                .kind = FLAG_CHOICE, .repeats = true},
    [DELIMITER] = {"delimiter", "TEXT", "the separator, tab or spaces (default: detected)", .kind = FLAG_TEXT,
                   .letter = 'd', .repeats = true},
    [QUOTE] = {"quote", "CHAR|none", "the quote; with none, quotes are data", .kind = FLAG_TEXT,
               .repeats = true},
    [ESCAPE] = {"escape", "CHAR|none", "as in \\\" and \\t (default: detected)", .kind = FLAG_TEXT,
                .repeats = true},
    [HEADER] = {"header", NULL, "the first row is a header", .repeats = true},
    [NO_HEADER] = {"no-header", NULL, "the first row is data", .repeats = true},
    [COLUMNS] = {"columns", "NAMES", "there is no header, and these are the names", .kind = FLAG_TEXT,
                 .repeats = true},
    [UNION] = {"union", NULL, "take the columns of all of a table's files", .repeats = true},
    [FILE_COLUMN] = {"file-column", "NAME", "add a column that holds each row's file", .kind = FLAG_TEXT,
                     .repeats = true},
    [PREFIX] = {"prefix", "TEXT", "put before the names of the table's columns", .kind = FLAG_TEXT,
                .repeats = true},
    [SUFFIX] = {"suffix", "TEXT", "put after them", .kind = FLAG_TEXT, .repeats = true},
    [PAD] = {"pad", NULL, "take a short row's missing fields as empty", .repeats = true},
    [SKIP_ROWS] = {"skip-rows", "N", "skip the first N lines of each file", .kind = FLAG_NUMBER,
                   .repeats = true},
    [COMMENT] = {"comment", "TEXT", "skip rows that start with TEXT", .kind = FLAG_TEXT, .repeats = true},
    [TIME_FORMAT] = {"time-format", "FORMAT", "how times are written, as %d/%m/%Y", .kind = FLAG_TEXT,
                     .repeats = true},
    [TIME_ZONE] = {"time-zone", "ZONE", "of times with no offset: UTC or +HH:MM", .kind = FLAG_TEXT,
                   .repeats = true},
    [ENCODING] = {"encoding", "NAME", "convert from UTF-16, GBK, LATIN1, ... to UTF-8", .kind = FLAG_TEXT,
                  .repeats = true},
    [WHERE] = {"where", "TEST", "only rows that pass, as in 'qty>9' or state=open", .kind = FLAG_TEXT,
               .repeats = true},
    [NOT_NULL] = {"not-null", "WORD", "NULL, NA, None or the like is a real key", .kind = FLAG_TEXT,
                  .repeats = true},
    [NULL_TEXT] = {"null", "TEXT", "a null key, besides the empty one and \\N", .kind = FLAG_TEXT,
                   .repeats = true},
};

/* Takes one byte off the text, as it is or as \t or \xHH. */
static uint8_t take_byte(const char **text)
{
    const char *at = *text;
    if (strncmp(at, "\\t", 2) == 0) {
        *text += 2;
        return '\t';
    }
    if (strncmp(at, "\\x", 2) == 0 && strspn(at + 2, "0123456789abcdefABCDEF") >= 2) {
        *text += 4;
        return (uint8_t)strtoul((char[]){at[2], at[3], 0}, NULL, 16);
    }
    return (uint8_t) * (*text)++;
}

static bool read_bytes(const flag_value *value, uint8_t *to, size_t most, uint8_t *size, failure *why)
{
    const char *text = strcasecmp(value->text, "tab") == 0 ? "\t" : value->text, *name = value->option->name;
    for (*size = 0; *text && *size < most;)
        if (is_line_end(to[(*size)++] = take_byte(&text)))
            return fail(why, STATUS_USAGE, "--%s cannot be a line break", name);
    if (*size && !*text)
        return true;
    if (most > 1)
        return fail(why, STATUS_USAGE, "--%s takes 1 to %zu bytes, not '%s'", name, most,
                    show(span_of(value->text)).text);
    return fail(why, STATUS_USAGE, "--%s takes one byte, as a character, tab, \\t or \\xHH, not '%s'", name,
                show(span_of(value->text)).text);
}

bool options_read_character(const flag_value *value, uint8_t *character, failure *why)
{
    return read_bytes(value, character, 1, &(uint8_t){0}, why);
}

static bool take_separator(input_options *input, const flag_value *value, failure *why)
{
    long_separator given = {" ", 1, strcmp(value->text, "spaces") == 0};
    if (!given.is_spaces && !read_bytes(value, given.text, MAX_SEPARATOR_BYTES, &given.size, why))
        return false;
    input->has_separator = given.size == 1 && !given.is_spaces;
    input->separator = given.text[0];
    input->long_separator = input->has_separator ? (long_separator){0} : given;
    return true;
}

static bool fail_header_and_columns(failure *why)
{
    return fail(
        why, STATUS_USAGE,
        "give either --header or --columns; to replace a header's names, use --skip-rows 1 --columns");
}

static bool take_columns(input_options *input, const flag_value *value, failure *why)
{
    column_list list = {0};
    bytes_list_free(input->column_names, input->column_count);
    bool ok = column_list_parse(value->option->name, value->text, &list, why);
    input->no_header = true;
    input->column_names = list.names;
    input->column_count = list.count;
    return ok;
}

static bool take_for_table(job_spec *spec, size_t index, const flag_value *value, failure *why)
{
    input_options *input = &spec->inputs[index];
    switch (value->index) {
    case PREFIX:
        spec->affixes[index].prefix = value->text;
        return true;
    case SUFFIX:
        spec->affixes[index].suffix = value->text;
        return true;
    case FORMAT:
        input->has_format = true;
        input->format = input_formats[value->number];
        return true;
    case DELIMITER:
        return take_separator(input, value, why);
    case QUOTE:
        input->no_quote = strcmp(value->text, "none") == 0;
        input->has_quote = !input->no_quote;
        return input->no_quote || options_read_character(value, &input->quote, why);
    case ESCAPE:
        input->has_escape = true;
        input->escape = 0;
        return strcmp(value->text, "none") == 0 || options_read_character(value, &input->escape, why);
    case HEADER:
        input->header = true;
        input->no_header = false;
        return !input->column_count || fail_header_and_columns(why);
    case NO_HEADER:
        input->no_header = true;
        return true;
    case COLUMNS:
        return take_columns(input, value, why);
    case UNION:
        input->unite = true;
        return true;
    case FILE_COLUMN:
        input->file_column = value->text;
        return *value->text || fail(why, STATUS_USAGE, "--file-column needs a name");
    case PAD:
        input->pad = true;
        return true;
    case SKIP_ROWS:
        input->skip_rows = value->number;
        return true;
    case COMMENT:
        return read_bytes(value, input->comment, MAX_COMMENT_BYTES, &input->comment_size, why);
    case NOT_NULL:
        APPEND(input->not_nulls.spellings, input->not_nulls.count) = bytes_copy(span_of(value->text));
        return true;
    case TIME_FORMAT:
        return value_rules_set_format(&input->values, value->text, why);
    case TIME_ZONE:
        return value_rules_set_zone(&input->values, value->text, why);
    case ENCODING:
        input->encoding = value->text;
        return *value->text || fail(why, STATUS_USAGE, "--encoding needs a name, such as UTF-16");
    default:
        APPEND(input->nulls.spellings, input->nulls.count) = bytes_copy(span_of(value->text));
        return true;
    }
}

bool options_end_scope(const given_options *given, failure *why)
{
    return !given->is_scope_idle ||
           fail(why, STATUS_USAGE,
                "no input option follows --for %zu; it goes first, as in --for %zu --no-header", given->scope,
                given->scope);
}

/* Options for all tables come before the first --for, so a table's own simply overwrite them. */
static bool take_input(void *target, const flag_value *value, failure *why)
{
    given_options *given = target;
    if (value->index <= LAST_FOR_TABLES_ONLY)
        given->table_option = value->option->name;
    if (value->index == FOR) {
        if (!options_end_scope(given, why))
            return false;
        given->is_scope_idle = true;
        given->scope = value->number;
        given->highest_scope = size_max(given->highest_scope, given->scope);
        return true;
    }
    given->is_scope_idle = false;
    if (value->index == HEADER)
        given->header_scope = given->scope + 1;
    if (value->index == COLUMNS && given->header_scope == given->scope + 1)
        return fail_header_and_columns(why);
    if (value->index == WHERE) {
        filter_option *filter = &APPEND(given->options->job.filters, given->options->job.filter_count);
        filter->scope = given->scope;
        return where_parse(value->text, filter, why);
    }
    for (size_t place = 1; place <= MAX_TABLES; place++)
        if ((!given->scope || given->scope == place) &&
            !take_for_table(&given->options->job, place - 1, value, why))
            return false;
    return true;
}

const flag_group input_flags = {"Input", input_table, COUNT_OF(input_table), take_input};
