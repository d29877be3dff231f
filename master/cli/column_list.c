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
    bytes_list_free(names.names, names.count);
    return ok;
}

bool column_list_parse_selected(const char *text, output_options *output, failure *why)
{
    for (const char *at = text; read_selected(&at, &APPEND(output->select, output->select_count), why); at++)
        if (!*at)
            return true;
    return fail_within(why, "--select '%s'", show(span_of(text)).text);
}

/* Takes an operator off the text. False for an equality. */
static bool take_operator(const char **at, comparison_op *op)
{
    for (*op = OP_NEAR + 1; *op > 0;) {
        const char *name = comparison_op_names[--*op];
        if (strncmp(*at, name, strlen(name)) == 0) {
            *at += strlen(name);
            return true;
        }
    }
    *at += **at == '=';
    return false;
}

static void move_last(column_list *from, column_list *to)
{
    APPEND(to->names, to->count) = from->names[--from->count];
}

static bool read_key(const char **at, join_options *join, column_list compared[2], failure *why)
{
    static const char stops[] = ",=<>~";
    column_list *left = &join->on[SIDE_LEFT], *right = &join->on[SIDE_RIGHT];
    if (!read_name(at, stops, left, why))
        return false;
    if (!**at || **at == ',') {
        APPEND(right->names, right->count) = bytes_copy(bytes_span(&left->names[left->count - 1]));
        return true;
    }
    comparison_op op;
    bool compares = take_operator(at, &op);
    if (!(**at && **at != ',' && strchr(stops, **at)) && !read_name(at, stops, right, why))
        return false;
    if (**at && **at != ',')
        return fail(why, STATUS_USAGE,
                    "a part is NAME, LEFT=RIGHT, or the same with <, <=, >, >= or ~; give --on once for each "
                    "join, and put a name that holds one of those in double quotes");
    if (!compares)
        return true;
    if (join->comparison_count == MAX_COMPARISONS)
        return fail(why, STATUS_USAGE, "a join has at most two comparisons");
    join->ops[join->comparison_count++] = op;
    move_last(left, &compared[SIDE_LEFT]);
    move_last(right, &compared[SIDE_RIGHT]);
    return true;
}

bool column_list_parse_keys(const char *text, join_options *join, failure *why)
{
    column_list compared[2] = {{0}};
    const char *at = text;
    bool ok;
    while ((ok = read_key(&at, join, compared, why)) && *at)
        at++;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        for (size_t i = 0; i < compared[which].count; i++)
            APPEND(join->on[which].names, join->on[which].count) = compared[which].names[i];
        free(compared[which].names);
    }
    return ok || fail_within(why, "--on '%s'", show(span_of(text)).text);
}
