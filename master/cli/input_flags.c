/* The options that say how to read a table. */
#include "master/cli/column_list.h"
#include "master/cli/flags.h"
#include "master/cli/output_format.h"
#include "master/cli/where.h"

#include <stdlib.h>

enum {
    FOR,
    FORMAT,
    DELIMITER,
    QUOTE,
    NO_HEADER,
    COLUMNS,
    UNION,
    FILE_COLUMN,
    PREFIX,
    SUFFIX,
    PAD,
    SKIP_ROWS,
    COMMENT,
    ENCODING,
    WHERE,
    NULL_TEXT
};

static const flag input_table[] = {
    [FOR] = {"for", "N", "apply the input options after it to table N alone", .kind = FLAG_NUMBER, .least = 1,
             .most = MAX_TABLES, .repeats = true},
    [FORMAT] = {"format", "FORMAT", "csv, parquet or jsonl (default: detected)", input_format_names,
                .kind = FLAG_CHOICE, .repeats = true},
    [DELIMITER] = {"delimiter", "CHAR", "the separator, tab or \\xHH (default: detected)", .kind = FLAG_TEXT,
                   .letter = 'd', .repeats = true},
    [QUOTE] = {"quote", "CHAR|none", "the quote; with none, quotes are data", .kind = FLAG_TEXT,
               .repeats = true},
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
    [COMMENT] = {"comment", "CHAR", "skip rows that start with CHAR", .kind = FLAG_TEXT, .repeats = true},
    [ENCODING] = {"encoding", "NAME", "convert from UTF-16, GBK, LATIN1, ... to UTF-8", .kind = FLAG_TEXT,
                  .repeats = true},
    [WHERE] = {"where", "TEST", "only rows that pass, as in 'qty>9' or state=open", .kind = FLAG_TEXT,
               .repeats = true},
    [NULL_TEXT] = {"null", "TEXT", "a null key, besides the empty one and \\N", .kind = FLAG_TEXT,
                   .repeats = true},
};

bool options_read_character(const flag_value *value, uint8_t *character, failure *why)
{
    const char *text = value->text;
    if (strlen(text) == 1)
        *character = (uint8_t)text[0];
    else if (strcasecmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        *character = '\t';
    else if (strlen(text) == 4 && strncmp(text, "\\x", 2) == 0 &&
             strspn(text + 2, "0123456789abcdefABCDEF") == 2)
        *character = (uint8_t)strtoul(text + 2, NULL, 16);
    else
        return fail(why, STATUS_USAGE, "--%s takes one byte, as a character, tab, \\t or \\xHH, not '%s'",
                    value->option->name, show(span_of(text)).text);
    return !is_line_end(*character) ||
           fail(why, STATUS_USAGE, "--%s cannot be a line break", value->option->name);
}

static bool take_columns(input_options *input, const flag_value *value, failure *why)
{
    column_list list = {input->column_names, input->column_count};
    column_list_free(&list);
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
        input->format = output_format_of_input_choice(value->number);
        return true;
    case DELIMITER:
        input->has_separator = true;
        return options_read_character(value, &input->separator, why);
    case QUOTE:
        input->no_quote = strcmp(value->text, "none") == 0;
        input->has_quote = !input->no_quote;
        return input->no_quote || options_read_character(value, &input->quote, why);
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
        input->has_comment = true;
        return options_read_character(value, &input->comment, why);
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
    if (value->index <= PAD)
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

void options_free_input(input_options *input)
{
    column_list_free(&(column_list){input->column_names, input->column_count});
    column_list_free(&(column_list){input->nulls.spellings, input->nulls.count});
    *input = (input_options){0};
}
