#include "master/plan/warnings.h"

#include "master/plan/notes.h"

enum { GLOB_WARNING_TABLES = 3 };

static char *numbered_key_warning(const table *source, size_t place)
{
    bytes line = notes_header_line(source);
    char *text =
        string_printf("%s: the key is given by number, and the first line, '%s', is taken as a header; "
                      "if it is data, use --for %zu --no-header",
                      show_path(source->name).text, show(bytes_span(&line)).text, place);
    bytes_free(&line);
    return text;
}

/* With its last slash; empty for the current one. */
static span written_folder(const char *path)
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
        !span_equal(written_folder(a->name), written_folder(b->name)))
        return false;
    for (uint32_t i = 0; i < a->columns; i++)
        if (!span_equal(bytes_span(&a->names[i]), bytes_span(&b->names[i])))
            return false;
    return true;
}

/* NULL unless some tables look like the parts of one, whose glob the shell expanded. */
static char *glob_warning(const job_spec *spec, table *const *tables)
{
    for (size_t first = 0; !spec->has_how && first < spec->table_count; first++) {
        size_t count = 1;
        for (size_t other = first + 1; other < spec->table_count; other++)
            count += are_siblings(tables[first], tables[other]);
        if (count < GLOB_WARNING_TABLES)
            continue;
        const char *name = tables[first]->name;
        span folder = written_folder(name);
        const char *extension = strchr(name + folder.size, '.');
        return string_printf(
            "%s and %zu more tables in its folder have the same header, and are joined to each "
            "other. To read them as one table, put the glob in quotes, as in '%s*%s'; to join "
            "them, give --how",
            show_path(name).text, count - 1, show(folder).text, show_path(extension ? extension : "").text);
    }
    return NULL;
}

void warnings_find(const schema *layout, table *const *tables, plan_notes *notes)
{
    for (size_t i = 0; i < layout->spec->table_count; i++)
        if (layout->tables[i].keyed_by_number && tables[i]->raw_names)
            APPEND(notes->warnings, notes->warning_count) = numbered_key_warning(tables[i], i + 1);
    char *of_glob = glob_warning(layout->spec, tables);
    if (of_glob)
        APPEND(notes->warnings, notes->warning_count) = of_glob;
}
