#include "master/plan/typed/typing.h"

#include "format/jsonl/strings.h"
#include "format/value/cpp_calls.h"

static const column_type string_type = {.kind = TYPE_STRING}, json_type = {.kind = TYPE_JSON};

column_type typing_type_of(const schema *layout, column_ref column)
{
    const table *source = layout->tables[column.table].source;
    if (source->types && column.column < source->columns - source->added_columns)
        return source->types[column.column];
    return string_type;
}

static key_form form_of(column_type type)
{
    return type_is_number(type.kind) ? KEY_AS_NUMBER : type_is_time(type.kind) ? KEY_AS_TIME : KEY_AS_TEXT;
}

key_form typing_form_of_pair(const schema *layout, column_ref left, column_ref right)
{
    key_form form = form_of(typing_type_of(layout, left));
    return form != KEY_AS_TEXT ? form : form_of(typing_type_of(layout, right));
}

static table_column describe(span name, column_type type, format_kind kind)
{
    table_column column = {.name = bytes_copy(name), .type = type};
    if (kind == FORMAT_JSONL) {
        uint8_t *start = bytes_reserve(&column.label, json_string_size(name));
        bytes_grew(&column.label, (size_t)(json_put_string(name, start) - start));
        bytes_append(&column.label, span_of(":"));
    }
    return column;
}

static void describe_table(const schema *layout, uint32_t index, table_format *format)
{
    const table *source = layout->tables[index].source;
    format->described = allocate(format->described_count = format->columns, sizeof *format->described);
    for (column_ref at = {index, 0}; format_is_typed(format->kind) && at.column < format->columns;
         at.column++) {
        column_type type = format->kind == FORMAT_JSONL ? json_type : typing_type_of(layout, at);
        format->described[at.column] = describe(schema_own_name(layout, at), type, format->kind);
        format->described[at.column].is_path =
            format->kind == FORMAT_JSONL && at.column >= source->first_path;
    }
}

static key_form *form_at(job *plan, column_ref column)
{
    return &plan->tables[column.table].format.described[column.column].form;
}

/* Gives two columns one form, and returns whether that changed either. */
static bool share_form(const schema *layout, job *plan, column_ref left, column_ref right)
{
    key_form *forms[] = {form_at(plan, left), form_at(plan, right)};
    key_form form = size_max(typing_form_of_pair(layout, left, right), size_max(*forms[0], *forms[1]));
    bool changes = *forms[0] != form || *forms[1] != form;
    *forms[0] = *forms[1] = form;
    return changes;
}

/* A record holds one part for a column, however many joins compare it, so a form spreads along the chain. */
static void settle_forms(const schema *layout, job *plan)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t j = 0; j < plan->join_count; j++) {
            const schema_join *join = &layout->joins[j];
            for (size_t part = 0; part < join->parts; part++) {
                column_ref left = join->keys[SIDE_LEFT][part], merged;
                changed |= share_form(layout, plan, left, join->keys[SIDE_RIGHT][part]);
                for (size_t earlier = 0; earlier < j; earlier++)
                    if (schema_find_merged(layout, earlier, left, &merged))
                        changed |= share_form(layout, plan, left, merged);
            }
        }
    }
}

/* Some rows take a column from a later table. */
static column_type parquet_type(const schema *layout, column_ref from)
{
    column_type type = typing_type_of(layout, from);
    for (size_t j = 0; schema_column_at(layout, from)->is_merged && j < layout->spec->join_count; j++) {
        const schema_join *join = &layout->joins[j];
        column_ref other;
        if (schema_find_merged(layout, j, from, &other))
            type = column_type_common(type, typing_type_of(layout, other));
        for (size_t part = 0; part < join->parts; part++)
            if (join_keeps_unmatched(layout->spec->joins[j].how, SIDE_RIGHT) &&
                column_ref_equal(join->keys[SIDE_LEFT][part], from))
                type = column_type_common(type, typing_type_of(layout, join->keys[SIDE_RIGHT][part]));
    }
    return type;
}

/* Readers of these formats keep only one of two columns with the same name. */
static void name_output(const schema *layout, name_list *names)
{
    for (size_t i = 0; i < layout->output_count; i++) {
        span own = bytes_span(&layout->names.names[layout->output[i]]);
        bytes name = bytes_copy(own);
        if (name_list_exact(names, own).kind != MATCH_NONE)
            do
                bytes_printf(&name, "_%zu", i + 1);
            while (name_list_exact(names, bytes_span(&name)).kind != MATCH_NONE ||
                   name_list_exact(&layout->names, bytes_span(&name)).kind != MATCH_NONE);
        name_list_add(names, bytes_span(&name));
        bytes_free(&name);
    }
}

static bool apply_types(const output_options *given, const name_list *names, output_format *output,
                        failure *why)
{
    for (const typed_column *typed = given->types; typed && typed < given->types + given->type_count;
         typed++) {
        name_match match = name_list_find(names, bytes_span(&typed->name));
        if (match.kind != MATCH_ONE) {
            name_list_fail(names, bytes_span(&typed->name), match, "the output", why);
            return fail_within(why, "--types");
        }
        output->described[match.column].type = typed->type;
    }
    return true;
}

static bool check_output(const schema *layout, const output_format *output, failure *why)
{
    size_t size = 0, fill_bytes = 6 * strlen(layout->spec->output.fill);
    for (size_t i = 0; i < output->columns; i++) {
        span name = bytes_span(&output->described[i].name);
        uint32_t from = layout->columns[layout->output[i]].from.table;
        if (!utf8_is_valid(name.data, name.size))
            return fail(why, STATUS_INPUT,
                        "%s: the column name '%s' is not UTF-8; --for %u --encoding NAME converts the table",
                        show_path(layout->tables[from].source->name).text, show(name).text, from + 1);
        size += size_max(name.size, output->described[i].label.size) + size_max(fill_bytes, SLACK_BYTES) + 3;
    }
    return size <= MAX_ROW_BYTES || fail(why, STATUS_INPUT,
                                         "the output's names and --fill make a row over the limit of %zu "
                                         "MiB; --select keeps fewer columns",
                                         MAX_ROW_BYTES / MIB);
}

static bool describe_output(const schema *layout, output_format *output, failure *why)
{
    name_list names = {0};
    name_output(layout, &names);
    output->described = allocate(output->described_count = output->columns, sizeof *output->described);
    for (size_t i = 0; i < names.count; i++) {
        column_ref from = layout->columns[layout->output[i]].from;
        column_type type = output->kind == FORMAT_JSONL ? json_type : parquet_type(layout, from);
        output->described[i] = describe(bytes_span(&names.names[i]), type, output->kind);
    }
    bool ok = apply_types(&layout->spec->output, &names, output, why) && check_output(layout, output, why);
    name_list_free(&names);
    return ok;
}

bool typing_describe(const schema *layout, job *plan, failure *why)
{
    bool has_types = false;
    for (size_t i = 0; i < plan->table_count; i++)
        has_types |= layout->tables[i].source->types != NULL;
    for (uint32_t i = 0; i < plan->table_count; i++)
        if (has_types || format_is_typed(plan->tables[i].format.kind))
            describe_table(layout, i, &plan->tables[i].format);
    if (has_types)
        settle_forms(layout, plan);
    if (format_is_typed(plan->output.format.kind))
        return describe_output(layout, &plan->output.format, why);
    return !layout->spec->output.type_count ||
           fail(why, STATUS_USAGE, "--types is for Parquet and JSON Lines, and the output is delimited text");
}

void typing_mark_needed(job *plan)
{
    for (table_plan *input = plan->tables; input < plan->tables + plan->table_count; input++) {
        table_column *described = input->format.described;
        for (size_t i = 0; described && i < input->key_count; i++)
            described[input->key_columns[i]].is_needed = true;
        for (size_t i = 0; described && i < input->test_count; i++)
            described[input->tests[i].column].is_needed = true;
        for (size_t i = 0; described && i < input->slot_count; i++)
            for (size_t k = 0; k < input->slots[i].count; k++)
                described[input->slots[i].column + k].is_needed = true;
    }
}
