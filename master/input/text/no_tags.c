#include "master/input/text/no_tags.h"

#include "common/base/shell_word.h"
#include "master/input/names.h"

#include <stdlib.h>

enum { MOST_SUGGESTED = 4, MOST_COMPARED_COLUMNS = 1000 };

/* NULL for a pipe, which has been read, and for what is no table. */
static table *open_as_table(const table_request *tagged, size_t index, table_request *request)
{
    struct stat status;
    const char *path = tagged->paths[index];
    if (strcmp(path, "-") == 0 ||
        (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
        return NULL;
    *request = *tagged;
    request->paths += index;
    request->path_count = 1;
    request->tagged = false;
    request->warn = NULL;
    failure ignored;
    return table_open(request, &ignored);
}

static bool has_column(const table *input, span name)
{
    for (size_t i = 0; input && i < size_min(input->columns, MOST_COMPARED_COLUMNS); i++)
        if (column_names_alike(bytes_span(&input->names[i]), name))
            return true;
    return false;
}

static void suggest_key(span name, size_t earlier, bytes *to)
{
    bool needs_quotes = false;
    bytes key = bytes_copy(span_of("\""));
    for (const uint8_t *at = name.data; at < name.data + name.size; at++) {
        needs_quotes |= *at && strchr(",=<>~\"", *at);
        bytes_append(&key, *at == '"' ? span_of("\"\"") : (span){at, 1});
    }
    bytes_append(&key, span_of("\""));
    bytes_printf(to, "%s--on %s", earlier ? " or " : "",
                 show_shell_word(needs_quotes ? bytes_span(&key) : name).text);
    bytes_free(&key);
}

static size_t suggest_keys(const table_request *tagged, bytes *to)
{
    table_request first_request, request;
    table *first = tagged->path_count > 1 ? open_as_table(tagged, 0, &first_request) : NULL;
    size_t columns = first ? size_min(first->columns, MOST_COMPARED_COLUMNS) : 0, count = 0;
    bool *is_lacked = allocate(columns + 1, sizeof *is_lacked);
    for (size_t index = 1; columns && index < tagged->path_count; index++) {
        table *other = open_as_table(tagged, index, &request);
        for (size_t i = 0; i < columns; i++)
            is_lacked[i] = is_lacked[i] || !has_column(other, bytes_span(&first->names[i]));
        table_free(other);
    }
    for (size_t i = 0; i < columns && count < MOST_SUGGESTED; i++) {
        span name = span_trim_spaces(bytes_span(&first->names[i]));
        if (!is_lacked[i] && name.size)
            suggest_key(name, count++, to);
    }
    free(is_lacked);
    table_free(first);
    return count;
}

bool no_tags_fail(const table_request *request, failure *why)
{
    bytes keys = {0};
    size_t count = suggest_keys(request, &keys);
    fail(why, STATUS_INPUT, "%s%s: no line starts with A: or B:; to join tables, name the key with %s%s",
         show_path(request->paths[0]).text, request->path_count > 1 ? " and the other inputs" : "",
         count ? (const char *)keys.data : "--on", count ? ", which they all have" : "");
    bytes_free(&keys);
    return false;
}
