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

/* Appends the name at *at, and moves that to one of `stops` or to the end. */
static bool read_name(const char **at, const char *stops, column_list *list, failure *why)
{
    bytes *name = &APPEND(list->names, list->count);
    const char *start = *at + strspn(*at, " ");
    size_t digits = strspn(start, "0123456789");
    size_t table_prefix = digits && start[digits] == '.' ? digits + 1 : 0;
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

bool column_list_parse(const char *option, const char *text, column_list *list, failure *why)
{
    for (const char *at = text; read_name(&at, ",", list, why); at++)
        if (!*at)
            return true;
    return fail_within(why, "--%s '%s'", option, show(span_of(text)).text);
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
