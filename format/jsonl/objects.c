#include "format/jsonl/objects.h"

#include "format/value/render.h"

#include <stdlib.h>

/* A row's first member from `column` on, or the end of its members. */
ALWAYS_INLINE const json_member *member_from(const json_objects *rows, size_t row, size_t column)
{
    const json_member *low = rows->members + rows->first[row];
    size_t count = size_min(rows->first[row + 1] - rows->first[row], column);
    if (LIKELY(!count || low[count - 1].name < column))
        return low + count;
    for (; count > 1; count -= count / 2)
        low += low[count / 2 - 1].name < column ? count / 2 : 0;
    return low;
}

void objects_vector(const json_objects *rows, size_t column, span *values)
{
    for (size_t row = 0; row < rows->count; row++) {
        const json_member *member = member_from(rows, row, column);
        bool is_there = member < rows->members + rows->first[row + 1] && member->name == column;
        values[row] = is_there ? (span){member->data, member->size} : NULL_VALUE;
    }
}

static void make_nulls(json_objects *rows)
{
    const output_format *output = rows->settings->output;
    size_t count = format_is_typed(output->kind) ? output->columns : rows->settings->table->columns;
    rows->null_starts = allocate(count + 1, sizeof *rows->null_starts);
    bytes_reserve(&rows->nulls, 0);
    for (size_t i = 0; i < count; i++) {
        render_constant(output, i, TYPE_JSON, NULL_VALUE, &rows->nulls);
        bytes_append(&rows->nulls, output_separator(output));
        rows->null_starts[i + 1] = (uint32_t)rows->nulls.size;
    }
}

/* A run, and where its columns' nulls start, by the table's numbers. */
typedef struct {
    column_run run;
    const uint8_t *nulls;
    const uint32_t *starts;
    span separator;
} gap_filler;

ALWAYS_INLINE span nulls_between(const gap_filler *gaps, size_t from, size_t to)
{
    uint32_t start = gaps->starts[from - gaps->run.column];
    return (span){gaps->nulls + start, gaps->starts[to - gaps->run.column] - start};
}

/* Writes a row's members among the nulls. With no `pieces`, each is its null's label and its own spelling. */
ALWAYS_INLINE span splice(const gap_filler *gaps, const json_member *first, const json_member *end,
                          const span *pieces, arena *made)
{
    size_t column = gaps->run.column, last = column + gaps->run.count;
    size_t size = nulls_between(gaps, column, last).size;
    for (const json_member *member = first; member < end; member++)
        size += pieces ? pieces[member - first].size : member->size;
    uint8_t *start = arena_room(made, size), *to = start;
    for (const json_member *member = first; member < end; column = member++->name + 1) {
        span before = nulls_between(gaps, column, member->name + !pieces);
        before.size -= pieces ? 0 : strlen("null,");
        to = copy_with_slack(to, before);
        to = copy_with_slack(to, pieces ? pieces[member - first] : (span){member->data, member->size});
        *to = gaps->separator.data[0];
        to += gaps->separator.size;
    }
    made->next = to = copy_with_slack(to, nulls_between(gaps, column, last));
    return (span){start, (size_t)(to - start) - gaps->separator.size};
}

/* Whether a compact row that has all of a run's members has them as the output does. */
static bool keeps_names(const json_objects *rows, column_run run)
{
    for (size_t i = 0; i < run.count; i++) {
        const table_column *own = &rows->settings->table->described[run.column + i];
        const bytes *label = &rows->settings->output->described[run.output + i].label;
        if (own->is_path || !span_equal(bytes_span(&own->label), bytes_span(label)))
            return false;
    }
    return true;
}

ROW_LOOP static void copy_members(const json_objects *rows, gap_filler gaps, bool is_dense, span *slots)
{
    column_run run = gaps.run;
    bool can_borrow = is_dense && keeps_names(rows, run);
    size_t label_bytes = rows->settings->table->described[run.column].label.size;
    for (size_t row = 0; row < rows->count; row++) {
        const json_member *first = member_from(rows, row, run.column),
                          *end = member_from(rows, row, run.column + run.count);
        if (can_borrow && rows->is_compact[row] && end - first == run.count) {
            const uint8_t *start = first->data - label_bytes;
            slots[row] = (span){start, (size_t)(end[-1].data + end[-1].size - start)};
        } else {
            slots[row] = splice(&gaps, first, end, NULL, rows->settings->made);
        }
    }
}

static void render_members(const json_objects *rows, gap_filler gaps, span *slots)
{
    static const column_type json = {.kind = TYPE_JSON};
    column_run run = gaps.run;
    arena *made = rows->settings->made;
    for (size_t row = 0; row < rows->count; row++) {
        const json_member *first = member_from(rows, row, run.column),
                          *end = member_from(rows, row, run.column + run.count);
        span *pieces = arena_spans(made, (size_t)(end - first));
        for (size_t i = 0; first + i < end; i++) {
            pieces[i] = (span){first[i].data, first[i].size};
            render_table_values(rows->settings, run.output + first[i].name - run.column, &json, &pieces[i], 1,
                                made);
        }
        slots[row] = splice(&gaps, first, end, pieces, made);
    }
}

static bool keeps_spelling(const output_format *output, column_run run)
{
    bool keeps = output->kind == FORMAT_JSONL;
    for (size_t i = 0; keeps && i < run.count; i++)
        keeps = output->described[run.output + i].type.kind == TYPE_JSON;
    return keeps;
}

bool objects_render(json_objects *rows, column_run run, span *slots)
{
    const output_format *output = rows->settings->output;
    bool is_dense = 3 * (size_t)rows->first[rows->count] >= rows->count * run.count;
    bool is_copy = keeps_spelling(output, run);
    if (is_dense && !is_copy)
        return false;
    if (!rows->null_starts)
        make_nulls(rows);
    gap_filler gaps = {run, rows->nulls.data,
                       rows->null_starts + (format_is_typed(output->kind) ? run.output : 0),
                       output_separator(output)};
    if (is_copy)
        copy_members(rows, gaps, is_dense, slots);
    else
        render_members(rows, gaps, slots);
    return true;
}

void objects_free(json_objects *rows)
{
    bytes_free(&rows->nulls);
    free(rows->null_starts);
}
