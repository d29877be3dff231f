#include "master/plan/schema.h"

#include "master/input/names.h"
#include "master/plan/reference.h"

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
    entry->is_merged = allocate(entry->names.count, sizeof *entry->is_merged);
}

static void append_column(schema *layout, result_column column, span name)
{
    uint32_t count = layout->names.count;
    APPEND(layout->columns, count) = column;
    name_list_add(&layout->names, name);
}

static span own_name(const schema *layout, column_ref column)
{
    return bytes_span(&layout->tables[column.table].names.names[column.column]);
}

/* Adds a column of a right table, with _N after its name until that is free. */
static bool add_right_column(schema *layout, column_ref from, failure *why)
{
    name_match taken = name_list_exact(&layout->names, own_name(layout, from));
    if (taken.kind == MATCH_NONE) {
        append_column(layout, (result_column){.from = from}, own_name(layout, from));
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
    layout->suffix_bytes += name.size - own_name(layout, from).size;
    bytes_free(&name);
    return layout->suffix_bytes <= MAX_ROW_BYTES ||
           fail(why, STATUS_INPUT,
                "%s: so many columns are called '%s' that telling them apart takes the header over the "
                "limit of %zu MiB; --columns gives other names",
                show_path(layout->tables[from.table].source->name).text, show(own_name(layout, from)).text,
                MAX_ROW_BYTES / MIB);
}

static bool find_keys(schema *layout, size_t index, failure *why)
{
    const job_spec *spec = layout->spec;
    schema_join *join = &layout->joins[index];
    join->parts = spec->tagged ? 1 : spec->joins[index].on[SIDE_LEFT].count;
    column_ref *left = join->keys[SIDE_LEFT] = allocate(join->parts, sizeof *left);
    column_ref *right = join->keys[SIDE_RIGHT] = allocate(join->parts, sizeof *right);
    if (spec->tagged) {
        *left = (column_ref){0, tagged_key_columns[0]};
        *right = (column_ref){1, tagged_key_columns[1]};
        return true;
    }
    for (size_t part = 0; part < join->parts; part++) {
        if (!reference_key(layout, index, SIDE_LEFT, part, &left[part], why) ||
            !reference_key(layout, index, SIDE_RIGHT, part, &right[part], why))
            return false;
        join->left_is_merged |= layout->tables[left[part].table].is_merged[left[part].column];
    }
    return true;
}

static bool add_join(schema *layout, size_t index, failure *why)
{
    if (!find_keys(layout, index, why))
        return false;
    const schema_join *join = &layout->joins[index];
    join_kind how = layout->spec->joins[index].how;
    const schema_table *right = &layout->tables[index + 1];
    bool *is_key = allocate(right->names.count, sizeof *is_key), ok = true;
    for (size_t part = 0; part < join->parts; part++) {
        column_ref left = join->keys[SIDE_LEFT][part];
        layout->tables[left.table].is_merged[left.column] |= join_keeps_unmatched(how, SIDE_RIGHT);
        is_key[join->keys[SIDE_RIGHT][part].column] = true;
    }
    for (uint32_t column = 0; ok && join_makes_pairs(how) && column < right->shown; column++)
        ok = is_key[column] || add_right_column(layout, (column_ref){(uint32_t)index + 1, column}, why);
    free(is_key);
    layout->joined_tables++;
    return ok;
}

/* The result's columns are in the order of their tables, and then of their places there. */
static int compare_columns(const void *key, const void *item)
{
    column_ref a = *(const column_ref *)key, b = ((const result_column *)item)->from;
    return a.table != b.table ? (int)a.table - (int)b.table : (int)a.column - (int)b.column;
}

static bool select_columns(schema *layout, failure *why)
{
    const column_list *select = &layout->spec->output.select;
    uint32_t listed = layout->names.count;
    column_ref *chosen = allocate(select->count, sizeof *chosen);
    bool ok = true;
    for (size_t i = 0; ok && i < select->count; i++)
        ok = reference_selected(layout, bytes_span(&select->names[i]), &chosen[i], why);
    /* Right keys are added only now, so that they take no number or name that the list could mean. */
    for (size_t i = 0; ok && i < select->count; i++) {
        const result_column *found =
            bsearch(&chosen[i], layout->columns, listed, sizeof *found, compare_columns);
        layout->output[i] = found ? (uint32_t)(found - layout->columns) : layout->names.count;
        ok = found || add_right_column(layout, chosen[i], why);
    }
    free(chosen);
    return ok;
}

bool schema_build(const job_spec *spec, table *const *tables, schema *layout, failure *why)
{
    *layout = (schema){.spec = spec, .joined_tables = 1};
    for (size_t i = 0; i < spec->table_count; i++)
        name_table(layout, i, tables[i]);
    for (column_ref from = {0}; from.column < layout->tables[0].shown; from.column++)
        append_column(layout, (result_column){.from = from}, own_name(layout, from));
    for (size_t j = 0; j < spec->join_count; j++)
        if (!add_join(layout, j, why))
            return false;
    size_t selected = spec->output.select.count;
    layout->output_count = selected ? selected : layout->names.count;
    layout->output = allocate(layout->output_count, sizeof *layout->output);
    for (uint32_t i = 0; i < layout->output_count; i++)
        layout->output[i] = i;
    return select_columns(layout, why);
}

void schema_free(schema *layout)
{
    for (size_t i = 0; i < COUNT_OF(layout->tables); i++) {
        name_list_free(&layout->tables[i].names);
        free(layout->tables[i].is_merged);
    }
    for (size_t j = 0; j < COUNT_OF(layout->joins); j++) {
        free(layout->joins[j].keys[SIDE_LEFT]);
        free(layout->joins[j].keys[SIDE_RIGHT]);
    }
    name_list_free(&layout->names);
    free(layout->columns);
    free(layout->output);
}
