/* What the master wants to know of a plan for its messages and side files. */
#include "master/plan/planner.h"
#include "master/plan/schema.h"

#include <stdlib.h>

enum { GLOB_WARNING_TABLES = 3 };

/* A table's names as a line of its own dialect, with no line end. */
static bytes header_line(const table *source)
{
    bytes line = {0};
    for (uint32_t i = 0; i < source->columns; i++) {
        if (i)
            bytes_append(&line, (span){&source->format.separator, 1});
        if (source->raw_names) {
            bytes_append(&line, bytes_span(&source->raw_names[i]));
        } else {
            uint8_t *start = bytes_reserve(&line, field_write_bound(source->names[i].size));
            bytes_grew(&line,
                       (size_t)(field_write(&source->format, bytes_span(&source->names[i]), start) - start));
        }
    }
    return line;
}

static span key_column_name(const schema *layout, column_ref key)
{
    return span_trim_spaces(bytes_span(&layout->tables[key.table].names.names[key.column]));
}

static char *key_name(const schema *layout, const schema_join *join)
{
    bytes text = bytes_copy(span_of(""));
    for (size_t part = 0; part < join->parts; part++) {
        span left = key_column_name(layout, join->keys[SIDE_LEFT][part]);
        span right = key_column_name(layout, join->keys[SIDE_RIGHT][part]);
        bytes_printf(&text, "%s%s", part ? "," : "", show(left).text);
        if (!span_equal(left, right))
            bytes_printf(&text, "=%s", show(right).text);
    }
    return (char *)text.data;
}

static key_origin find_origin(const schema_join *join, side which)
{
    const column_ref *keys = join->keys[which];
    bool is_known = join->parts && !(which == SIDE_LEFT && join->left_is_merged);
    for (size_t part = 0; part < join->parts; part++)
        is_known = is_known && keys[part].table == keys[0].table;
    if (!is_known)
        return (key_origin){0};
    key_origin origin = {true, keys[0].table, allocate(join->parts, sizeof *origin.columns)};
    for (size_t part = 0; part < join->parts; part++)
        origin.columns[part] = keys[part].column;
    return origin;
}

void planner_notes(const master_options *options, table *const *tables, plan_notes *notes)
{
    *notes = (plan_notes){0};
    schema layout;
    failure why;
    bool ok = schema_build(options, tables, &layout, &why);
    for (size_t j = 0; ok && j < options->join_count; j++) {
        const schema_join *join = &layout.joins[j];
        notes->joins[j] = (join_notes){key_name(&layout, join),
                                       {find_origin(join, SIDE_LEFT), find_origin(join, SIDE_RIGHT)}};
    }
    schema_free(&layout);
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        if (options->tagged || !tables[which]->has_names)
            continue;
        notes->unmatched_headers[which] = header_line(tables[which]);
        bytes_append(&notes->unmatched_headers[which], span_of("\n"));
    }
}

void plan_notes_free(plan_notes *notes)
{
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        for (size_t j = 0; j < COUNT_OF(notes->joins); j++)
            free(notes->joins[j].origins[which].columns);
        bytes_free(&notes->unmatched_headers[which]);
    }
    for (size_t j = 0; j < COUNT_OF(notes->joins); j++)
        free(notes->joins[j].key_name);
    *notes = (plan_notes){0};
}

static char *numbered_key_warning(const table *source)
{
    bytes line = header_line(source);
    char *text =
        string_printf("%s: the key is given by number, and the first line, '%s', is taken as a header; "
                      "if it is data, use --no-header",
                      show_path(source->name).text, show(bytes_span(&line)).text);
    bytes_free(&line);
    return text;
}

/* With its last slash; empty for the current one. */
static span folder_of(const char *path)
{
    span folder = span_of(path);
    while (folder.size && path[folder.size - 1] == '/')
        folder.size--;
    while (folder.size && path[folder.size - 1] != '/')
        folder.size--;
    return folder;
}

static bool are_siblings(const table *a, const table *b)
{
    if (!a->raw_names || !b->raw_names || a->columns != b->columns || strcmp(a->name, b->name) == 0 ||
        strcmp(a->name, "-") == 0 || strcmp(b->name, "-") == 0 ||
        !span_equal(folder_of(a->name), folder_of(b->name)))
        return false;
    for (uint32_t i = 0; i < a->columns; i++)
        if (!span_equal(bytes_span(&a->names[i]), bytes_span(&b->names[i])))
            return false;
    return true;
}

/* NULL unless some tables look like the parts of one, whose glob the shell expanded. */
static char *glob_warning(const master_options *options, table *const *tables)
{
    for (size_t first = 0; !options->has_how && first < options->table_count; first++) {
        size_t count = 1;
        for (size_t other = first + 1; other < options->table_count; other++)
            count += are_siblings(tables[first], tables[other]);
        if (count < GLOB_WARNING_TABLES)
            continue;
        const char *name = tables[first]->name;
        span folder = folder_of(name);
        const char *extension = strchr(name + folder.size, '.');
        return string_printf(
            "%s and %zu more tables in its folder have the same header, and are joined to each "
            "other. To read them as one table, put the glob in quotes, as in '%s*%s'; to join "
            "them, give --how",
            show_path(name).text, count - 1, show(folder).text, show_path(extension ? extension : "").text);
    }
    return NULL;
}

static void give_warning(char *text, void (*warn)(void *context, const char *text), void *context)
{
    if (text)
        warn(context, text);
    free(text);
}

void planner_warn(const master_options *options, table *const *tables,
                  void (*warn)(void *context, const char *text), void *context)
{
    schema layout;
    failure why;
    bool ok = schema_build(options, tables, &layout, &why);
    for (size_t i = 0; ok && i < options->table_count; i++)
        if (layout.tables[i].keyed_by_number && tables[i]->raw_names)
            give_warning(numbered_key_warning(tables[i]), warn, context);
    schema_free(&layout);
    give_warning(glob_warning(options, tables), warn, context);
}
