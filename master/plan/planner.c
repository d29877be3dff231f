#include "master/plan/planner.h"

#include "master/input/names.h"
#include "master/input/typed/parquet_table.h"
#include "master/plan/columns/reference.h"
#include "master/plan/diff.h"
#include "master/plan/filters.h"
#include "master/plan/guesses.h"
#include "master/plan/headers.h"
#include "master/plan/notes.h"
#include "master/plan/shapes.h"
#include "master/plan/typed/typing.h"

#include <stdlib.h>

/* From here on, a number in --on is far more often a name, such as a year, than a column's place. */
enum { LEAST_NAME_NUMBER = 1000 };

span *planner_key_names(const job_spec *spec, size_t index, size_t *count)
{
    span *names = NULL;
    *count = 0;
    for (size_t part = 0; part < spec->joins[entry_join(index)].on[SIDE_LEFT].count; part++) {
        span name = reference_own_key(spec, index, part);
        uint32_t number = column_number(name);
        if (!number || (number >= LEAST_NAME_NUMBER && name.data[0] != '#'))
            APPEND(names, *count) = name;
    }
    return names;
}

/* Any dot may end a table's name, with a path after it. */
static void add_paths(span name, span **paths, size_t *count)
{
    name = span_trim_spaces(name);
    for (const uint8_t *dot; name.size && (dot = memchr(name.data, '.', name.size));) {
        APPEND(*paths, *count) = name;
        name = span_from(name, (size_t)(dot - name.data) + 1);
    }
}

span *planner_path_names(const job_spec *spec, size_t *count)
{
    span *paths = NULL;
    *count = 0;
    for (size_t j = 0; j < spec->join_count; j++)
        for (const column_list *on = spec->joins[j].on; on < spec->joins[j].on + 2; on++)
            for (size_t i = 0; i < on->count; i++)
                add_paths(bytes_span(&on->names[i]), &paths, count);
    for (size_t i = 0; i < spec->output.select_count; i++) {
        add_paths(bytes_span(&spec->output.select[i].whole), &paths, count);
        add_paths(bytes_span(&spec->output.select[i].old_name), &paths, count);
    }
    for (size_t i = 0; i < spec->filter_count; i++)
        add_paths(bytes_span(&spec->filters[i].column), &paths, count);
    return paths;
}

static table_plan plan_table(const schema *layout, size_t index)
{
    const job_spec *spec = layout->spec;
    const input_options *given = &spec->inputs[index];
    const char *tagged_name = index ? "table B" : "table A";
    table_plan input = {
        .name = bytes_copy(span_of(spec->tagged ? tagged_name : layout->tables[index].source->name)),
        .format = {spec->tagged ? FORMAT_TAGGED : layout->tables[index].source->kind,
                   layout->tables[index].names.count, layout->tables[index].source->format, given->pad,
                   spec->tagged ? (uint8_t)('A' + index) : 0},
    };
    input.format.place = (uint32_t)index + 1;
    input.format.added_columns = layout->tables[index].source->added_columns;
    input.format.has_constants = layout->tables[index].source->has_constants;
    input.values = value_rules_copy(&given->values);
    for (size_t i = 0; i < given->nulls.count; i++)
        APPEND(input.nulls.spellings, input.nulls.count) = bytes_copy(bytes_span(&given->nulls.spellings[i]));
    const schema_join *join = &layout->joins[entry_join(index)];
    for (size_t part = 0; part < join->parts; part++)
        APPEND(input.key_columns, input.key_count) = join->keys[entry_side(index)][part].column;
    return input;
}

static output_plan plan_output(const schema *layout)
{
    const output_options *given = &layout->spec->output;
    static const dialect usual = {.separator = ',', .quote = '"'};
    const table *source = layout->tables[0].source;
    const dialect *first = format_is_typed(source->kind) ? &usual : &source->format;
    uint8_t separator = given->has_separator ? given->separator : first->separator;
    return (output_plan){
        .format.dialect = {.separator = separator,
                           .quote = separator == first->separator ? first->quote : '"',
                           .quoting = given->bare ? QUOTING_NONE : QUOTING_RFC},
        .format.columns = (uint32_t)layout->output_count,
        .format.kind = given->has_format              ? given->format
                       : source->kind == FORMAT_JSONL ? FORMAT_JSONL
                                                      : FORMAT_TEXT,
        .format.crlf = given->crlf,
        .format.quote_empty_row = layout->output_count == 1 && !given->bare && !layout->spec->tagged,
        .ordered = given->order != ORDER_ANY,
        .packing = given->packing,
    };
}

static bool plan_job(const schema *layout, job *plan, failure *why)
{
    const job_spec *spec = layout->spec;
    plan->keys = spec->keys;
    plan->keep_rejects = spec->rejects != NULL;
    plan->output = plan_output(layout);
    for (size_t i = 0; i < spec->table_count; i++) {
        const table *source = layout->tables[i].source;
        if (source->format.separator == source->format.quote)
            return fail(why, STATUS_USAGE,
                        "%s: --quote is the same as the separator; --delimiter sets another",
                        show_path(source->name).text);
        APPEND(plan->tables, plan->table_count) = plan_table(layout, i);
    }
    if (!filters_compile(layout, plan, why))
        return false;
    for (size_t j = 0; j < spec->join_count; j++) {
        const bool *unique = spec->joins[j].unique;
        APPEND(plan->joins, plan->join_count) = (join_plan){
            .key_parts = layout->joins[j].parts, .unique = {unique[SIDE_LEFT], unique[SIDE_RIGHT]}};
    }
    bytes fill = {0};
    bool ok = typing_describe(layout, plan, why) && (format_is_typed(plan->output.format.kind) ||
                                                     (headers_write_output(layout, &plan->output, why) &&
                                                      headers_write_fill(layout, &plan->output, &fill, why)));
    if (ok)
        shapes_compile(layout, bytes_span(&fill), plan);
    bytes_free(&fill);
    return ok;
}

bool planner_compile(const job_spec *spec, table *const *tables, job *plan, plan_notes *notes, failure *why)
{
    *plan = (job){0};
    *notes = (plan_notes){0};
    schema layout;
    bool ok = schema_build(spec, tables, &layout, why) && diff_compile(&layout, &plan->diff, why) &&
              plan_job(&layout, plan, why) && guesses_check(&layout, plan, why);
    if (ok)
        typing_mark_needed(plan);
    for (size_t i = 0; ok && i < plan->table_count; i++) {
        if (!tables[i]->types)
            continue;
        bool is_saved_whole = i < COUNT_OF(spec->unmatched) && spec->unmatched[i];
        tables[i]->keeps_types = is_saved_whole || plan->output.format.kind == FORMAT_PARQUET;
        ok = parquet_table_narrow(tables[i], &plan->tables[i].format, is_saved_whole, why);
    }
    ok = ok && kinds_settle(plan, tables, &spec->within, why);
    if (ok) {
        notes_take(&layout, notes);
        guesses_warn(&layout, plan, notes);
        diff_warn(&layout, notes);
    } else {
        job_free(plan);
    }
    schema_free(&layout);
    return ok;
}
