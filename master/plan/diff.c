#include "master/plan/diff.h"

#include "master/plan/typed/typing.h"

#include <stdlib.h>

enum { LISTED_NAMES = 10 };

static void add_compared(const schema *layout, const uint32_t columns[2], diff_plan *diff)
{
    diff_run *last = diff->run_count ? &diff->runs[diff->run_count - 1] : NULL;
    if (last && last->columns[SIDE_LEFT] + last->count == columns[SIDE_LEFT] &&
        last->columns[SIDE_RIGHT] + last->count == columns[SIDE_RIGHT])
        last->count++;
    else
        APPEND(diff->runs, diff->run_count) =
            (diff_run){{columns[SIDE_LEFT], columns[SIDE_RIGHT]}, .count = 1};
    column_ref left = {0, columns[SIDE_LEFT]}, right = {1, columns[SIDE_RIGHT]};
    APPEND(diff->columns, diff->column_count) = (diff_column){
        bytes_copy(span_trim_spaces(schema_own_name(layout, left))), typing_form_of_pair(layout, left, right),
        typing_type_of(layout, left).kind == TYPE_BOOL || typing_type_of(layout, right).kind == TYPE_BOOL};
}

static void mark_run(schema_table *entry, uint32_t first, uint32_t count)
{
    entry->columns[first].starts_run = true;
    if (first + count < entry->names.count)
        entry->columns[first + count].starts_run = true;
}

static bool is_compared(const schema *layout, uint32_t index, uint32_t column)
{
    const schema_table *entry = &layout->tables[index];
    bool is_path = layout->spec->inputs[index].file_column && column + 1 == entry->source->columns;
    return !entry->columns[column].is_dropped && !is_path;
}

bool diff_compile(schema *layout, diff_plan *diff, failure *why)
{
    schema_table *tables = layout->tables;
    if (!layout->diff_partners)
        return true;
    diff->is_on = true;
    for (uint32_t left = 0; left < tables[0].names.count; left++) {
        uint32_t right = layout->diff_partners[left];
        if (right != NO_PARTNER && is_compared(layout, 0, left) && is_compared(layout, 1, right))
            add_compared(layout, (uint32_t[]){left, right}, diff);
    }
    for (size_t i = 0; i < diff->run_count; i++)
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            mark_run(&tables[which], diff->runs[i].columns[which], diff->runs[i].count);
    for (uint32_t i = 0; i < layout->output_count; i++) {
        if (!column_ref_equal(layout->columns[layout->output[i]].from,
                              (column_ref){MADE_TABLE, MADE_CHANGED}))
            continue;
        if (diff->changed_output)
            return fail(why, STATUS_USAGE, "--select: _changed can be in the output only once");
        diff->changed_output = i + 1;
    }
    return true;
}

static void warn_of_single_columns(const schema_table *entry, const bool *is_paired, plan_notes *notes)
{
    bytes names = {0};
    size_t count = 0;
    for (uint32_t i = 0; i < entry->shown; i++)
        if (!is_paired[i] && schema_shows(entry, i) && !entry->columns[i].is_key &&
            !entry->columns[i].is_dropped && count++ < LISTED_NAMES)
            bytes_printf(&names, "%s'%s'", count > 1 ? ", " : "",
                         show(bytes_span(&entry->names.names[i])).text);
    if (count > LISTED_NAMES)
        bytes_printf(&names, " and %zu more", count - LISTED_NAMES);
    if (count)
        APPEND(notes->warnings, notes->warning_count) =
            string_printf("only %s has the column%s %s, so the diff does not compare %s",
                          show_path(entry->source->name).text, count > 1 ? "s" : "", (const char *)names.data,
                          count > 1 ? "them" : "it");
    bytes_free(&names);
}

void diff_warn(const schema *layout, plan_notes *notes)
{
    const schema_table *tables = layout->tables;
    if (!layout->diff_partners || !tables[0].source->columns || !tables[1].source->columns)
        return;
    bool *is_paired[2] = {allocate(tables[0].names.count, sizeof(bool)),
                          allocate(tables[1].names.count, sizeof(bool))};
    for (uint32_t left = 0; left < tables[0].names.count; left++)
        if (layout->diff_partners[left] != NO_PARTNER)
            is_paired[SIDE_LEFT][left] = is_paired[SIDE_RIGHT][layout->diff_partners[left]] = true;
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        warn_of_single_columns(&tables[which], is_paired[which], notes);
        free(is_paired[which]);
    }
}
