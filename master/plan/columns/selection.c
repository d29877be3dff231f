#include "master/plan/columns/selection.h"

#include "master/plan/columns/reference.h"

#include <stdlib.h>

typedef struct {
    column_ref from;
    const bytes *new_name; /* or NULL */
} choice;

typedef struct {
    choice *items;
    size_t count;
} choices;

static void choose(choices *chosen, column_ref from, const bytes *new_name)
{
    APPEND(chosen->items, chosen->count) = (choice){from, new_name};
}

static void choose_result(const schema *layout, choices *chosen)
{
    for (uint32_t place = 0; place < layout->names.count; place++)
        choose(chosen, layout->columns[place].from, NULL);
}

/* A column, `*` or TABLE.*. A name that some column has is never a wildcard. */
static bool choose_named(const schema *layout, span wanted, choices *chosen, failure *why)
{
    column_ref found;
    uint32_t index;
    bool is_exact = name_list_exact(&layout->names, wanted).kind != MATCH_NONE;
    if (!is_exact && span_equal(span_trim_spaces(wanted), span_of("*"))) {
        choose_result(layout, chosen);
    } else if (!is_exact && reference_is_wildcard(layout, wanted, &index)) {
        if (!reference_check_kept(layout, index, wanted, why))
            return false;
        for (uint32_t column = 0; column < layout->tables[index].shown; column++)
            if (schema_shows(&layout->tables[index], column))
                choose(chosen, (column_ref){index, column}, NULL);
    } else if (reference_column(layout, wanted, &found, why)) {
        choose(chosen, found, NULL);
    } else {
        return false;
    }
    return true;
}

static bool choose_selected(const schema *layout, const selected_column *item, choices *chosen, failure *why)
{
    if (!item->new_name.size)
        return choose_named(layout, bytes_span(&item->whole), chosen, why);
    column_ref found;
    bool is_whole = reference_is_exact(layout, bytes_span(&item->whole));
    if (!reference_column(layout, bytes_span(is_whole ? &item->whole : &item->old_name), &found, why))
        return false;
    choose(chosen, found, is_whole ? NULL : &item->new_name);
    return true;
}

static void drop(schema *layout, column_ref column)
{
    layout->tables[column.table].columns[column.column].is_dropped = true;
}

/* In a diff, a name that both tables have stands for both columns. */
static bool drop_compared_pair(schema *layout, span wanted)
{
    name_match match = name_list_find(&layout->tables[0].names, wanted);
    if (!layout->diff_partners || match.kind != MATCH_ONE || match.by_number ||
        layout->diff_partners[match.column] == NO_PARTNER)
        return false;
    drop(layout, (column_ref){0, match.column});
    drop(layout, (column_ref){1, layout->diff_partners[match.column]});
    return true;
}

static bool mark_dropped(schema *layout, failure *why)
{
    const column_list *names = &layout->spec->output.drop;
    choices chosen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = drop_compared_pair(layout, bytes_span(&names->names[i])) ||
             choose_named(layout, bytes_span(&names->names[i]), &chosen, why);
    for (size_t i = 0; i < chosen.count; i++)
        drop(layout, chosen.items[i].from);
    free(chosen.items);
    return ok || fail_within(why, "--drop");
}

static bool choose_all(const schema *layout, choices *chosen, failure *why)
{
    const output_options *given = &layout->spec->output;
    if (!given->select_count)
        choose_result(layout, chosen);
    for (size_t i = 0; i < given->select_count; i++)
        if (!choose_selected(layout, &given->select[i], chosen, why))
            return fail_within(why, "--select");
    column_ref indicator = {MADE_TABLE, MADE_INDICATOR};
    bool lacks_indicator = given->indicator != NULL;
    for (size_t i = 0; i < chosen->count; i++)
        lacks_indicator = lacks_indicator && !column_ref_equal(chosen->items[i].from, indicator);
    if (lacks_indicator)
        choose(chosen, indicator, NULL);
    return true;
}

/* Columns are added to the result only now, so that they take no number or name that the lists could mean. */
static bool add_to_output(schema *layout, choice chosen, failure *why)
{
    const schema_column *column = schema_column_at(layout, chosen.from);
    if (column->is_dropped && !chosen.new_name)
        return true;
    bool is_new = chosen.new_name || column->place == UNLISTED;
    APPEND(layout->output, layout->output_count) = is_new ? layout->names.count : column->place;
    if (chosen.new_name)
        schema_add_renamed(layout, chosen.from, bytes_span(chosen.new_name));
    return chosen.new_name || !is_new || schema_add_column(layout, chosen.from, why);
}

bool selection_apply(schema *layout, failure *why)
{
    choices chosen = {0};
    bool ok = mark_dropped(layout, why) && choose_all(layout, &chosen, why);
    for (size_t i = 0; ok && i < chosen.count; i++)
        ok = add_to_output(layout, chosen.items[i], why);
    free(chosen.items);
    return ok && (layout->output_count || !layout->spec->output.drop.count ||
                  fail(why, STATUS_USAGE, "--drop leaves no column to write"));
}
