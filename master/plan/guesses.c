#include "master/plan/guesses.h"

#include "common/key/null_words.h"
#include "master/plan/headers.h"

#include <strings.h>

static bool fail_doubtful_header(const table *source, size_t place, failure *why)
{
    bytes line = headers_of_table(source);
    fail(why, STATUS_USAGE,
         "%s: the key is given by number, and nothing shows whether the first row, '%s', is a header\n"
         "  If it is, use --for %zu --header; if it is data, use --for %zu --no-header.",
         show_path(source->name).text, show(bytes_span(&line)).text, place, place);
    bytes_free(&line);
    return false;
}

/* With its last slash; empty for the current one. */
static span written_folder(const char *path)
{
    const char *slash = strrchr(path, '/');
    return (span){(const uint8_t *)path, slash ? (size_t)(slash + 1 - path) : 0};
}

static bool is_file_with_names(const schema *layout, size_t index)
{
    const table *source = layout->tables[index].source;
    return source->is_one_file && source->has_names && !layout->spec->inputs[index].column_count;
}

static bool are_siblings(const schema *layout, size_t index)
{
    const table *a = layout->tables[index].source, *b = layout->tables[index + 1].source;
    bool are = is_file_with_names(layout, index) && is_file_with_names(layout, index + 1) &&
               a->columns == b->columns && strcmp(a->name, b->name) != 0 &&
               span_equal(written_folder(a->name), written_folder(b->name));
    for (uint32_t i = 0; are && i < a->columns; i++)
        are = span_equal(bytes_span(&a->names[i]), bytes_span(&b->names[i]));
    return are;
}

static bool check_glob(const schema *layout, failure *why)
{
    const job_spec *spec = layout->spec;
    for (size_t i = 0;
         spec->table_count > 2 && !spec->has_how && !spec->has_on_for_each && i + 1 < spec->table_count; i++)
        if (are_siblings(layout, i))
            return fail(why, STATUS_USAGE,
                        "%s and %s have the same header and folder, so the shell may have expanded a glob\n"
                        "  To read such files as one table, put the glob in quotes; to join them to each "
                        "other, use --how inner.",
                        show_path(layout->tables[i].source->name).text,
                        show_path(layout->tables[i + 1].source->name).text);
    return true;
}

/* A bit for each of null_words that --not-null names for the table. */
static uint32_t real_words(const job_spec *spec, size_t index)
{
    const null_spellings *named = &spec->inputs[spec->tagged ? 0 : index].not_nulls;
    uint32_t words = 0;
    for (size_t i = 0; i < named->count; i++)
        for (size_t word = 0; word < NULL_WORD_COUNT; word++)
            if ((spec->keys.ignore_case ? strcasecmp : strcmp)((const char *)named->spellings[i].data,
                                                               null_words[word]) == 0)
                words |= 1U << word;
    return words;
}

bool guesses_check(const schema *layout, job *plan, failure *why)
{
    const job_spec *spec = layout->spec;
    for (size_t i = 0; i < spec->table_count; i++)
        if (layout->tables[i].keyed_by_number && layout->tables[i].source->header_is_doubtful)
            return fail_doubtful_header(layout->tables[i].source, i + 1, why);
    for (size_t j = 0; j < spec->join_count; j++)
        if (layout->joins[j].parts == 1)
            plan->joins[j].watched_words = ((1U << NULL_WORD_COUNT) - 1) & ~real_words(spec, j + 1) &
                                           ~real_words(spec, layout->joins[j].keys[SIDE_LEFT][0].table);
    return check_glob(layout, why);
}

void guesses_warn(const schema *layout, const job *plan, plan_notes *notes)
{
    const output_format *output = &plan->output.format;
    for (size_t i = 0; i < layout->spec->table_count; i++) {
        const table *source = layout->tables[i].source;
        /* Between the same separators, the escapes mean in the output what they meant in the input. */
        if (source->seems_escaped &&
            (output->kind != FORMAT_TEXT || output->dialect.separator != source->format.separator))
            APPEND(notes->warnings, notes->warning_count) = string_printf(
                "%s has backslashes where a database writes escapes, and they are copied as they stand\n"
                "  If they are escapes, use --for %zu --escape '\\'; if they are data, use --for %zu "
                "--escape none.",
                show_path(source->name).text, i + 1, i + 1);
    }
}
