#include "master/plan/reference.h"

#include "master/input/names.h"

#include <stdarg.h>
#include <stdio.h>

#define UNLISTED UINT32_MAX

typedef struct {
    column_ref column;
    uint32_t place; /* in the result, or UNLISTED */
    bool by_number;
} referent;

/* Returns the TABLE of TABLE.NAME, from 1, or 0 if there is no such prefix. */
static uint32_t split_prefix(span wanted, span *name)
{
    const uint8_t *dot = wanted.size ? memchr(wanted.data, '.', wanted.size) : NULL;
    if (!dot)
        return 0;
    size_t digits = (size_t)(dot - wanted.data);
    *name = span_from(wanted, digits + 1);
    return column_number((span){wanted.data, digits});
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
    uint32_t place = split_prefix(wanted, &name);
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

/* A column is often missing because its table was read the wrong way. */
static void add_reading_hint(const schema_table *owner, uint32_t place, span wanted, failure *why)
{
    if (!header_is_text(owner->source))
        add_hint(
            why,
            ". The header is not UTF-8; --for %u --encoding converts from UTF-16LE, GBK, LATIN1 and others",
            place);
    else if (owner->source->columns == 1)
        add_hint(why, ". If it has more, name their separator with --for %u --delimiter", place);
    else if (!column_number(wanted) && !name_list_nearest(&owner->names, wanted).data)
        add_hint(why, ". If the first line is not its header, use --for %u --no-header or --skip-rows",
                 place);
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
    if (match.kind == MATCH_NONE && owner->source->raw_names)
        add_reading_hint(owner, index + 1, wanted, why);
    return false;
}

static bool find_unlisted(const schema *layout, span wanted, referent *found, failure *why)
{
    span name = wanted;
    uint32_t place = split_prefix(wanted, &name);
    if (place && place <= layout->joined_tables) {
        if (schema_keeps_table(layout, place - 1))
            return find_in_table(layout, place - 1, name, found, why);
        return fail(why, STATUS_USAGE,
                    "'%s' is not in the result: table %u enters by --how %s, which adds no columns",
                    show(wanted).text, place, join_kind_names[layout->spec->joins[place - 2].how]);
    }
    uint32_t holder = 0;
    for (uint32_t i = 0; i < layout->joined_tables; i++) {
        if (!schema_keeps_table(layout, i))
            continue;
        if (is_shapeless(layout, i)) {
            *found = spare_column(layout, i);
            return true;
        }
        if (!holder && name_list_exact(&layout->tables[i].names, wanted).kind == MATCH_ONE)
            holder = i + 1;
    }
    const char *owner =
        layout->joined_tables < layout->spec->table_count ? "the result so far" : "the result";
    name_list_fail(&layout->names, wanted, (name_match){0}, owner, why);
    if (holder)
        add_hint(why, ". The key of table %u is '%u.%s'", holder, holder, show(wanted).text);
    return false;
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
    uint32_t first = found->column.table + 1, second = layout->columns[found->place].namesake_table + 1;
    shown name = show(wanted);
    return fail(why, STATUS_USAGE,
                "'%s' is ambiguous, as tables %u and %u both have it; write '%u.%s' or '%u.%s'", name.text,
                first, second, first, name.text, second, name.text);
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

bool reference_selected(const schema *layout, span wanted, column_ref *found, failure *why)
{
    referent column = {0};
    if (!find_in_result(layout, wanted, &column, why))
        return fail_within(why, "--select");
    *found = column.column;
    return true;
}
