#include "master/cli/column_list.h"

#include <stdlib.h>

/* Moves *at from an opening quote to just past the closing one. */
static bool read_quoted(const char **at, bytes *name, failure *why)
{
    do {
        const char *start = *at + 1, *close = strchr(start, '"');
        if (!close)
            return fail(why, STATUS_USAGE, "a quote never closes");
        *at = close + 1;
        bytes_append(name, (span){(const uint8_t *)start, (size_t)(close - start) + (**at == '"')});
    } while (**at == '"');
    return true;
}

/* The size of TABLE and its dot in TABLE."NAME", or 0. */
static size_t table_prefix_size(const char *start, const char *stops)
{
    size_t size = strcspn(start, "\"");
    return size > 1 && size < strcspn(start, stops) && start[size - 1] == '.' ? size : 0;
}

bool column_list_read_name(const char **at, const char *stops, bytes *name, failure *why)
{
    const char *start = *at + strspn(*at, " ");
    size_t table_prefix = table_prefix_size(start, stops);
    if (start[table_prefix] != '"') {
        bytes_append(name, (span){(const uint8_t *)*at, strcspn(*at, stops)});
        *at += name->size;
        return name->size || fail(why, STATUS_USAGE, "a column's name is missing");
    }
    bytes_append(name, (span){(const uint8_t *)start, table_prefix});
    *at = start + table_prefix;
    if (!read_quoted(at, name, why))
        return false;
    *at += strspn(*at, " ");
    return strchr(stops, **at) || fail(why, STATUS_USAGE, "text follows a closing quote");
}

static bool read_name(const char **at, const char *stops, column_list *list, failure *why)
{
    return column_list_read_name(at, stops, &APPEND(list->names, list->count), why);
}

bool column_list_parse(const char *option, const char *text, column_list *list, failure *why)
{
    for (const char *at = text; read_name(&at, ",", list, why); at++)
        if (!*at)
            return true;
    return fail_within(why, "--%s '%s'", option, show(span_of(text)).text);
}

static bool read_renaming(const char **at, column_list *names)
{
    failure unused;
    if (!read_name(at, ",=", names, &unused) || **at != '=')
        return false;
    ++*at;
    return read_name(at, ",", names, &unused);
}

static bool read_selected(const char **at, selected_column *item, failure *why)
{
    const char *start = *at;
    column_list names = {0};
    bool ok = true;
    if (read_renaming(at, &names)) {
        *item = (selected_column){bytes_copy((span){(const uint8_t *)start, (size_t)(*at - start)}),
                                  bytes_copy(start[strspn(start, " ")] == '"'
                                                 ? bytes_span(&names.names[0])
                                                 : span_trim_spaces(bytes_span(&names.names[0]))),
                                  bytes_copy(bytes_span(&names.names[1]))};
    } else {
        *at = start;
        ok = read_name(at, ",", &names, why);
        item->whole = bytes_copy(bytes_span(&names.names[names.count - 1]));
    }
    column_list_free(&names);
    return ok;
}

bool column_list_parse_selected(const char *text, output_options *output, failure *why)
{
    for (const char *at = text; read_selected(&at, &APPEND(output->select, output->select_count), why); at++)
        if (!*at)
            return true;
    return fail_within(why, "--select '%s'", show(span_of(text)).text);
}

static bool read_key(const char **at, column_list keys[2], failure *why)
{
    column_list *left = &keys[SIDE_LEFT], *right = &keys[SIDE_RIGHT];
    if (!read_name(at, ",=", left, why))
        return false;
    if (**at != '=') {
        APPEND(right->names, right->count) = bytes_copy(bytes_span(&left->names[left->count - 1]));
        return true;
    }
    ++*at;
    if (!read_name(at, ",=", right, why))
        return false;
    return **at != '=' || fail(why, STATUS_USAGE,
                               "a key is NAME or LEFT=RIGHT; give --on once for each join, and put a name "
                               "that holds = in double quotes");
}

bool column_list_parse_keys(const char *text, column_list keys[2], failure *why)
{
    for (const char *at = text; read_key(&at, keys, why); at++)
        if (!*at)
            return true;
    return fail_within(why, "--on '%s'", show(span_of(text)).text);
}

void column_list_free(column_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        bytes_free(&list->names[i]);
    free(list->names);
    *list = (column_list){0};
}
