#include "master/plan/columns/schema.h"

#include "master/input/names.h"
#include "master/plan/columns/reference.h"
#include "master/plan/columns/selection.h"

#include <stdlib.h>

static const char *const tagged_names[2][2] = {{"name", "key"}, {"key", "value"}};
static const uint32_t tagged_key_columns[2] = {1, 0};

/* A table with no bytes has no width of its own, so it gets one that holds its key, and a spare column. */
static void name_shapeless(schema *layout, size_t index)
{
    const job_spec *spec = layout->spec;
    size_t width = 1;
    for (size_t part = 0; part < spec->joins[entry_join(index)].on[SIDE_LEFT].count; part++)
        width = size_max(width, column_number(reference_own_key(spec, index, part)));
    width = size_min(width, MAX_COLUMNS - 1);
    for (size_t number = 1; number <= width + 1; number++) {
        char *name = string_printf("column%zu", number);
        name_list_add(&layout->tables[index].names, span_of(name));
        free(name);
    }
    layout->tables[index].shown = index ? 0 : (uint32_t)width;
}

static void add_affixes(schema_table *entry, const name_affixes *given)
{
    for (uint32_t i = 0; (given->prefix || given->suffix) && i < entry->names.count; i++) {
        bytes name = bytes_copy(span_of(given->prefix ? given->prefix : ""));
        bytes_append(&name, span_trim_spaces(bytes_span(&entry->names.names[i])));
        bytes_append(&name, span_of(given->suffix ? given->suffix : ""));
        name_list_add(&entry->affixed, bytes_span(&name));
        bytes_free(&name);
    }
}

static void describe_columns(schema_table *entry)
{
    entry->columns = allocate(entry->names.count, sizeof *entry->columns);
    for (uint32_t i = 0; i < entry->names.count; i++)
        entry->columns[i].place = UNLISTED;
}

static void name_made_table(schema *layout)
{
    static const table nothing = {.name = "the result"};
    const char *indicator = layout->spec->output.indicator;
    const char *const names[] = {
        [MADE_DIFF] = "_diff", [MADE_CHANGED] = "_changed", [MADE_INDICATOR] = indicator ? indicator : ""};
    schema_table *entry = &layout->tables[MADE_TABLE];
    entry->source = &nothing;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        name_list_add(&entry->names, span_of(names[i]));
    describe_columns(entry);
}

static void name_table(schema *layout, size_t index, const table *source)
{
    schema_table *entry = &layout->tables[index];
    entry->source = source;
    if (layout->spec->tagged) {
        name_list_add(&entry->names, span_of(tagged_names[entry_side(index)][0]));
        name_list_add(&entry->names, span_of(tagged_names[entry_side(index)][1]));
        entry->shown = index ? 2 : 1;
    } else if (source->columns) {
        for (uint32_t i = 0; i < source->columns; i++)
            name_list_add(&entry->names, bytes_span(&source->names[i]));
        entry->shown = source->columns;
    } else {
        name_shapeless(layout, index);
    }
    add_affixes(entry, &layout->spec->affixes[index]);
    describe_columns(entry);
}

static void append_column(schema *layout, result_column column, span name)
{
    uint32_t count = layout->names.count, *place = &schema_column_at(layout, column.from)->place;
    *place = *place == UNLISTED ? count : *place;
    APPEND(layout->columns, count) = column;
    name_list_add(&layout->names, name);
}

static span output_name(const schema *layout, column_ref column)
{
    return bytes_span(&schema_output_names(&layout->tables[column.table])->names[column.column]);
}

void schema_add_renamed(schema *layout, column_ref from, span name)
{
    uint32_t count = layout->names.count;
    APPEND(layout->columns, count) = (result_column){.from = from, .is_renamed = true};
    name_list_add(&layout->names, name);
}

bool schema_add_column(schema *layout, column_ref from, failure *why)
{
    name_match taken = name_list_exact(&layout->names, output_name(layout, from));
    if (taken.kind == MATCH_NONE) {
        append_column(layout, (result_column){.from = from}, output_name(layout, from));
        return true;
    }
    result_column *holder = &layout->columns[taken.column];
    if (holder->from.table != from.table && !holder->is_renamed && !holder->namesake_table)
        holder->namesake_table = from.table;
    /* Going on from the last repeat keeps many columns of one name from trying every suffix again. */
    bool resumes = holder->last_renamed && layout->columns[holder->last_renamed].from.table == from.table;
    bytes name = bytes_copy(bytes_span(&layout->names.names[resumes ? holder->last_renamed : taken.column]));
    holder->last_renamed = layout->names.count;
    do
        bytes_printf(&name, "_%u", from.table + 1);
    while (name_list_exact(&layout->names, bytes_span(&name)).kind != MATCH_NONE);
    append_column(layout, (result_column){.from = from, .is_renamed = true}, bytes_span(&name));
    layout->suffix_bytes += name.size - output_name(layout, from).size;
    bytes_free(&name);
    return layout->suffix_bytes <= MAX_ROW_BYTES ||
           fail(why, STATUS_INPUT,
                "%s: so many columns are called '%s' that telling them apart takes the header over the "
                "limit of %zu MiB; --columns gives other names",
                show_path(layout->tables[from.table].source->name).text, show(output_name(layout, from)).text,
                MAX_ROW_BYTES / MIB);
}

static bool find_keys(schema *layout, size_t index, failure *why)
{
    const job_spec *spec = layout->spec;
    schema_join *join = &layout->joins[index];
    size_t count = spec->tagged ? 1 : spec->joins[index].on[SIDE_LEFT].count;
    join->comparisons = spec->joins[index].comparison_count;
    join->parts = count - join->comparisons;
    column_ref *left = join->keys[SIDE_LEFT] = allocate(count, sizeof *left);
    column_ref *right = join->keys[SIDE_RIGHT] = allocate(count, sizeof *right);
    if (spec->tagged) {
        *left = (column_ref){0, tagged_key_columns[0]};
        *right = (column_ref){1, tagged_key_columns[1]};
        return true;
    }
    for (size_t part = 0; part < count; part++) {
        if (!reference_key(layout, index, SIDE_LEFT, part, &left[part], why) ||
            !reference_key(layout, index, SIDE_RIGHT, part, &right[part], why))
            return false;
        join->left_is_merged |= part < join->parts && schema_column_at(layout, left[part])->is_merged;
    }
    return true;
}

/* The columns of a table that no other can be paired with. */
static bool *find_unpairable(const schema_table *entry)
{
    bool *is_taken = allocate(entry->names.count, sizeof *is_taken);
    for (uint32_t i = 0; i < entry->names.count; i++)
        is_taken[i] = !schema_shows(entry, i) || entry->columns[i].is_key;
    return is_taken;
}

/* Adds to `right_is_taken` the columns that go into a left one. */
static void merge_namesakes(schema *layout, size_t index, bool *right_is_taken)
{
    schema_join *join = &layout->joins[index];
    bool *left_is_taken = allocate(layout->names.count, sizeof *left_is_taken);
    for (uint32_t place = 0; place < layout->names.count; place++)
        left_is_taken[place] = layout->columns[place].from.table == MADE_TABLE;
    for (size_t part = 0; part < join->parts + join->comparisons; part++) {
        right_is_taken[join->keys[SIDE_RIGHT][part].column] = true;
        uint32_t place = schema_column_at(layout, join->keys[SIDE_LEFT][part])->place;
        if (place != UNLISTED)
            left_is_taken[place] = true;
    }
    join->left_places = layout->names.count;
    join->merged_with = name_pairs_find(
        (const name_list *[]){&layout->names, schema_output_names(&layout->tables[index + 1])},
        (bool *[]){left_is_taken, right_is_taken});
    for (uint32_t place = 0; place < join->left_places; place++)
        schema_column_at(layout, layout->columns[place].from)->is_merged |=
            join->merged_with[place] != NO_PARTNER;
    free(left_is_taken);
}

bool schema_find_merged(const schema *layout, size_t join, column_ref left, column_ref *right)
{
    const schema_join *entry = &layout->joins[join];
    uint32_t place = schema_column_at(layout, left)->place;
    if (place >= entry->left_places || entry->merged_with[place] == NO_PARTNER)
        return false;
    *right = (column_ref){(uint32_t)join + 1, entry->merged_with[place]};
    return true;
}

/* By their own names, so that a prefix can tell the old values from the new. */
static void pair_for_diff(schema *layout)
{
    const schema_table *tables = layout->tables;
    bool *is_taken[2] = {find_unpairable(&tables[0]), find_unpairable(&tables[1])};
    layout->diff_partners =
        name_pairs_find((const name_list *[]){&tables[0].names, &tables[1].names}, is_taken);
    free(is_taken[0]);
    free(is_taken[1]);
}

static bool add_join(schema *layout, size_t index, failure *why)
{
    if (!find_keys(layout, index, why))
        return false;
    const schema_join *join = &layout->joins[index];
    join_kind how = layout->spec->joins[index].how;
    const schema_table *right = &layout->tables[index + 1];
    for (size_t part = 0; part < join->parts; part++) {
        schema_column *left = schema_column_at(layout, join->keys[SIDE_LEFT][part]);
        left->is_merged |= join_keeps_unmatched(how, SIDE_RIGHT);
        left->is_key |= index == 0;
        /* Else a row that only the right side has would be written without its key. */
        column_ref key = join->keys[SIDE_LEFT][part];
        if (left->is_merged && left->place == UNLISTED &&
            table_hides(layout->tables[key.table].source, key.column) && !schema_add_column(layout, key, why))
            return false;
        schema_column_at(layout, join->keys[SIDE_RIGHT][part])->is_key = true;
    }
    bool *is_left_out = find_unpairable(right), ok = true;
    if (how == JOIN_DIFF)
        pair_for_diff(layout);
    if (layout->spec->output.merges && join_makes_pairs(how))
        merge_namesakes(layout, index, is_left_out);
    for (size_t part = join->parts; part < join->parts + join->comparisons; part++)
        is_left_out[join->keys[SIDE_RIGHT][part].column] = false;
    for (uint32_t column = 0; ok && join_makes_pairs(how) && column < right->shown; column++)
        ok = is_left_out[column] || schema_add_column(layout, (column_ref){(uint32_t)index + 1, column}, why);
    free(is_left_out);
    layout->joined_tables++;
    return ok;
}

static bool add_first_columns(schema *layout, failure *why)
{
    bool is_diff = layout->spec->joins[0].how == JOIN_DIFF, ok = true;
    for (column_ref from = {MADE_TABLE, MADE_DIFF}; is_diff && from.column <= MADE_CHANGED; from.column++)
        append_column(layout, (result_column){.from = from}, output_name(layout, from));
    /* The first table keeps even the names that it repeats. */
    for (column_ref from = {0}; ok && from.column < layout->tables[0].shown; from.column++) {
        if (!schema_shows(&layout->tables[0], from.column))
            continue;
        name_match taken =
            is_diff ? name_list_exact(&layout->names, output_name(layout, from)) : (name_match){0};
        if (taken.kind != MATCH_NONE && layout->columns[taken.column].from.table == MADE_TABLE)
            ok = schema_add_column(layout, from, why);
        else
            append_column(layout, (result_column){.from = from}, output_name(layout, from));
    }
    return ok;
}

static bool add_indicator(schema *layout, failure *why)
{
    column_ref from = {MADE_TABLE, MADE_INDICATOR};
    if (!layout->spec->output.indicator)
        return true;
    if (name_list_exact(&layout->names, output_name(layout, from)).kind != MATCH_NONE)
        return fail(why, STATUS_USAGE, "--indicator: the result already has a column '%s'; give another name",
                    show(output_name(layout, from)).text);
    return schema_add_column(layout, from, why);
}

bool schema_build(const job_spec *spec, table *const *tables, schema *layout, failure *why)
{
    *layout = (schema){.spec = spec, .joined_tables = 1};
    for (size_t i = 0; i < spec->table_count; i++)
        name_table(layout, i, tables[i]);
    name_made_table(layout);
    bool ok = add_first_columns(layout, why);
    for (size_t j = 0; ok && j < spec->join_count; j++)
        ok = add_join(layout, j, why);
    return ok && add_indicator(layout, why) && selection_apply(layout, why);
}

void schema_free(schema *layout)
{
    for (size_t i = 0; i < COUNT_OF(layout->tables); i++) {
        name_list_free(&layout->tables[i].names);
        name_list_free(&layout->tables[i].affixed);
        free(layout->tables[i].columns);
    }
    for (size_t j = 0; j < COUNT_OF(layout->joins); j++) {
        free(layout->joins[j].keys[SIDE_LEFT]);
        free(layout->joins[j].keys[SIDE_RIGHT]);
        free(layout->joins[j].merged_with);
    }
    free(layout->diff_partners);
    name_list_free(&layout->names);
    free(layout->columns);
    free(layout->output);
}
