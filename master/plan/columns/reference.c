#include "master/plan/columns/reference.h"

#include "master/input/names.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

typedef struct {
    column_ref column;
    uint32_t place; /* in the result, or UNLISTED */
    bool by_number;
} referent;

/* How much of `wanted`, up to a dot, is the name of a path's file with none, some or all of its extensions.
 */
static size_t file_prefix_size(const char *path, span wanted)
{
    size_t end = strlen(path), size = 0;
    while (end && path[end - 1] == '/')
        end--;
    const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
    for (size_t i = 0, left = end - (size_t)(name - path); i <= left && i < wanted.size; i++) {
        if (wanted.data[i] == '.' && (i == left || name[i] == '.'))
            size = i;
        if (wanted.data[i] != (uint8_t)name[i])
            break;
    }
    return size;
}

/* The tables whose files' names start `wanted` best, from 1. The second is 0 if there is only one. */
static size_t find_files(const job_spec *spec, span wanted, uint32_t places[2])
{
    size_t longest = places[0] = places[1] = 0;
    for (uint32_t i = 0; !spec->tagged && i < spec->path_count; i++) {
        size_t size = file_prefix_size(spec->paths[i], wanted);
        if (size > longest) {
            places[0] = i + 1;
            places[1] = 0;
            longest = size;
        } else if (size && size == longest) {
            places[1] = i + 1;
        }
    }
    return longest;
}

uint32_t reference_split(const job_spec *spec, span wanted, span *name)
{
    while (wanted.size && wanted.data[0] == ' ')
        wanted = span_from(wanted, 1);
    const uint8_t *dot = wanted.size ? memchr(wanted.data, '.', wanted.size) : NULL;
    if (!dot)
        return 0;
    size_t size = (size_t)(dot - wanted.data);
    uint32_t places[2] = {column_number((span){wanted.data, size}), 0};
    if (!places[0] || places[0] > spec->table_count)
        size = find_files(spec, wanted, places);
    *name = span_from(wanted, size + 1);
    return places[1] ? 0 : places[0];
}

static span key_as_given(const job_spec *spec, size_t join, side which, size_t part)
{
    return bytes_span(&spec->joins[join].on[which].names[part]);
}

/* In "--on 2.year" the prefix is meant for the left alone. */
span reference_own_key(const job_spec *spec, size_t index, size_t part)
{
    size_t join = entry_join(index);
    span wanted = key_as_given(spec, join, entry_side(index), part), name = wanted;
    uint32_t place = reference_split(spec, wanted, &name);
    bool is_shared = span_equal(wanted, key_as_given(spec, join, SIDE_LEFT, part));
    return place == index + 1 || (place && place <= index && is_shared) ? name : wanted;
}

static bool is_shapeless(const schema *layout, size_t index)
{
    return layout->tables[index].source->columns == 0 && !layout->spec->tagged;
}

/* A table with no bytes has no rows, so whatever is asked of it can stand for its last, spare column. */
static referent spare_column(const schema *layout, uint32_t index)
{
    return (referent){{index, layout->tables[index].names.count - 1}, UNLISTED, false};
}

__attribute__((format(printf, 2, 3))) static void add_hint(failure *why, const char *format, ...)
{
    size_t used = strlen(why->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why->text + used, sizeof why->text - used, format, arguments);
    va_end(arguments);
}

static bool header_is_text(const table *source)
{
    for (uint32_t i = 0; i < source->columns; i++)
        if (!column_name_is_text(bytes_span(&source->names[i])))
            return false;
    return true;
}

/* A name that --on would cut at an operator, leaving `wanted` as its start. */
static const bytes *find_cut_name(const name_list *list, span wanted)
{
    for (const bytes *name = list->names; name < list->names + list->count; name++)
        if (name->size > wanted.size && span_equal((span){name->data, wanted.size}, wanted) &&
            name->data[wanted.size] && strchr("<>~=", name->data[wanted.size]))
            return name;
    return NULL;
}

/* A column is often missing because its table was read the wrong way. */
static void add_reading_hint(const schema_table *owner, uint32_t place, span wanted, failure *why)
{
    if (!header_is_text(owner->source))
        add_hint(
            why,
            ". The header is not UTF-8; --for %u --encoding converts from UTF-16LE, GBK, LATIN1 and others",
            place);
    else if (owner->source->key_names_line && !column_number(wanted))
        add_hint(why,
                 ". Line %" PRIu64
                 " has the key's names; if it is the header, use --for %u --skip-rows %" PRIu64,
                 owner->source->key_names_line, place, owner->source->key_names_line - 1);
    else if (owner->source->columns == 1)
        add_hint(why, ". If it has more, name their separator with --for %u --delimiter", place);
    else if (!column_number(wanted) && !name_list_nearest(&owner->names, wanted).data)
        add_hint(why, ". If the first line is data, name the columns with --for %u --columns", place);
}

static bool find_in_table(const schema *layout, uint32_t index, span wanted, referent *found, failure *why)
{
    const schema_table *owner = &layout->tables[index];
    name_match match = name_list_find(&owner->names, wanted);
    *found = (referent){{index, match.column}, UNLISTED, match.by_number};
    if (match.kind == MATCH_ONE)
        return true;
    if (is_shapeless(layout, index)) {
        *found = spare_column(layout, index);
        return true;
    }
    name_list_fail(&owner->names, wanted, match, show_path(owner->source->name).text, why);
    const bytes *cut = match.kind == MATCH_NONE ? find_cut_name(&owner->names, wanted) : NULL;
    if (cut)
        add_hint(why, ". A name that holds <, >, ~ or = goes in double quotes: \"%s\"",
                 show(bytes_span(cut)).text);
    else if (match.kind == MATCH_NONE && owner->source->raw_names)
        add_reading_hint(owner, index + 1, wanted, why);
    else if (match.kind == MATCH_NONE && !owner->source->has_names && column_number(wanted) &&
             !layout->spec->tagged)
        add_hint(why, ". Its first row sets them; if that is a title, pass it with --for %u --skip-rows N",
                 index + 1);
    return false;
}

bool reference_check_kept(const schema *layout, uint32_t index, span wanted, failure *why)
{
    return schema_keeps_table(layout, index) ||
           fail(why, STATUS_USAGE,
                "'%s' is not in the result: table %u enters by --how %s, which adds no columns",
                show(wanted).text, index + 1, join_kind_names[layout->spec->joins[index - 1].how]);
}

static bool fail_ambiguous(span wanted, uint32_t first, uint32_t second, failure *why)
{
    shown name = show(span_trim_spaces(wanted));
    return fail(why, STATUS_USAGE,
                "'%s' is ambiguous, as tables %u and %u both have it; write '%u.%s' or '%u.%s'", name.text,
                first + 1, second + 1, first + 1, name.text, second + 1, name.text);
}

/* By its own name, else with its affixes. */
static name_match find_either_name(const schema_table *owner, span wanted)
{
    name_match match = name_list_find(&owner->names, wanted);
    return match.kind == MATCH_NONE && owner->affixed.count ? name_list_find(&owner->affixed, wanted) : match;
}

name_match reference_in_table(const schema *layout, size_t index, span wanted)
{
    span name = wanted;
    name_match match = find_either_name(&layout->tables[index], wanted);
    if (match.kind == MATCH_NONE && reference_split(layout->spec, wanted, &name) == index + 1)
        match = find_either_name(&layout->tables[index], name);
    return match;
}

/* Counts, up to two, the keys of that name by which tables entered, and the paths into JSON. */
static size_t find_entry_keys(const schema *layout, span wanted, column_ref keys[2])
{
    size_t count = 0;
    for (uint32_t i = 0; i < layout->joined_tables && count < 2; i++) {
        name_match match = find_either_name(&layout->tables[i], wanted);
        if (schema_keeps_table(layout, i) && match.kind == MATCH_ONE && !match.by_number &&
            (layout->tables[i].columns[match.column].is_key ||
             table_hides(layout->tables[i].source, match.column)))
            keys[count++] = (column_ref){i, match.column};
    }
    return count;
}

static bool fail_unknown(const schema *layout, span wanted, failure *why)
{
    const char *owner =
        layout->joined_tables < layout->spec->table_count ? "the result so far" : "the result";
    name_list_fail(&layout->names, wanted, (name_match){0}, owner, why);
    uint32_t places[2];
    size_t size = find_files(layout->spec, wanted, places);
    if (places[1])
        add_hint(why, ". Tables %u and %u are both called '%s', so give the table by number", places[0],
                 places[1], show((span){wanted.data, size}).text);
    return false;
}

static bool find_unlisted(const schema *layout, span wanted, referent *found, failure *why)
{
    span name = wanted;
    uint32_t place = reference_split(layout->spec, wanted, &name);
    column_ref keys[2];
    size_t key_count = find_entry_keys(layout, wanted, keys);
    if (!key_count && place && place <= layout->joined_tables) {
        name_match match = find_either_name(&layout->tables[place - 1], name);
        *found = (referent){{place - 1, match.column}, UNLISTED, match.by_number};
        return reference_check_kept(layout, place - 1, wanted, why) &&
               (match.kind == MATCH_ONE || find_in_table(layout, place - 1, name, found, why));
    }
    /* The first table's key lacks its own name only through an affix, and then stands for the others. */
    if (key_count == 2 && keys[0].table)
        return fail_ambiguous(wanted, keys[0].table, keys[1].table, why);
    if (key_count) {
        *found = (referent){keys[0], UNLISTED, false};
        return true;
    }
    for (uint32_t i = 0; i < layout->joined_tables; i++) {
        if (schema_keeps_table(layout, i) && is_shapeless(layout, i)) {
            *found = spare_column(layout, i);
            return true;
        }
    }
    return fail_unknown(layout, wanted, why);
}

static bool find_in_result(const schema *layout, span wanted, referent *found, failure *why)
{
    name_match match = name_list_find(&layout->names, wanted);
    if (match.kind == MATCH_NONE)
        return find_unlisted(layout, wanted, found, why);
    *found = (referent){layout->columns[match.column].from, match.column, match.by_number};
    return match.kind == MATCH_ONE || name_list_fail(&layout->names, wanted, match, "the result", why);
}

/* A name that looks like TABLE.NAME is first tried whole. */
static bool find_own_key(const schema *layout, size_t index, span wanted, size_t part, referent *found,
                         failure *why)
{
    if (name_list_find(&layout->tables[index].names, wanted).kind == MATCH_NONE)
        wanted = reference_own_key(layout->spec, index, part);
    return find_in_table(layout, (uint32_t)index, wanted, found, why);
}

static bool find_later_key(const schema *layout, span wanted, referent *found, failure *why)
{
    if (!find_in_result(layout, wanted, found, why))
        return false;
    if (found->place == UNLISTED || found->by_number || !layout->columns[found->place].namesake_table)
        return true;
    return fail_ambiguous(wanted, found->column.table, layout->columns[found->place].namesake_table, why);
}

bool reference_key(schema *layout, size_t join, side which, size_t part, column_ref *found, failure *why)
{
    span wanted = key_as_given(layout->spec, join, which, part);
    size_t index = join + (which == SIDE_RIGHT);
    referent key = {0};
    bool ok = which == entry_side(index) ? find_own_key(layout, index, wanted, part, &key, why)
                                         : find_later_key(layout, wanted, &key, why);
    if (!ok)
        return fail_within(why, "--on");
    layout->tables[key.column.table].keyed_by_number |= key.by_number;
    *found = key.column;
    return true;
}

bool reference_column(const schema *layout, span wanted, column_ref *found, failure *why)
{
    referent column = {0};
    bool ok = find_in_result(layout, wanted, &column, why);
    *found = column.column;
    return ok;
}

bool reference_is_exact(const schema *layout, span wanted)
{
    span name = wanted;
    uint32_t place = reference_split(layout->spec, wanted, &name);
    column_ref keys[2];
    return name_list_find(&layout->names, wanted).kind != MATCH_NONE ||
           find_entry_keys(layout, wanted, keys) ||
           (place && find_either_name(&layout->tables[place - 1], name).kind != MATCH_NONE);
}

bool reference_is_wildcard(const schema *layout, span wanted, uint32_t *index)
{
    span name = wanted;
    uint32_t place = reference_split(layout->spec, wanted, &name);
    *index = place - 1;
    return place && span_equal(span_trim_spaces(name), span_of("*")) && !reference_is_exact(layout, wanted);
}
