#include "master/plan/filters.h"

#include "master/input/names.h"
#include "master/plan/columns/reference.h"

#include <stdlib.h>

static bool is_in_scope(const filter_option *filter, size_t index)
{
    return !filter->scope || filter->scope == index + 1;
}

static bool add_test(const filter_option *filter, uint32_t column, table_plan *input, failure *why)
{
    value_test *test = &APPEND(input->tests, input->test_count);
    bool ok = value_test_make(&input->values, filter->passing, bytes_span(&filter->value), test, why);
    test->column = column;
    return ok;
}

static bool fail_unknown(const schema *layout, const filter_option *filter, failure *why)
{
    span wanted = bytes_span(&filter->column), name = wanted;
    size_t place = filter->scope ? filter->scope : reference_split(layout->spec, wanted, &name);
    if (place) {
        const schema_table *owner = &layout->tables[place - 1];
        return name_list_fail(&owner->names, name, (name_match){0}, show_path(owner->source->name).text, why);
    }
    name_list all = {0};
    for (size_t index = 0; index < layout->spec->table_count; index++) {
        const name_list *names = &layout->tables[index].names;
        for (uint32_t i = 0; i < names->count; i++)
            if (name_list_exact(&all, bytes_span(&names->names[i])).kind == MATCH_NONE)
                name_list_add(&all, bytes_span(&names->names[i]));
    }
    name_list_fail(&all, wanted, (name_match){0}, "the input", why);
    name_list_free(&all);
    return false;
}

static bool apply_filter(const schema *layout, const filter_option *filter, job *plan, failure *why)
{
    span wanted = bytes_span(&filter->column);
    bool is_used = false;
    for (size_t index = 0; index < plan->table_count; index++) {
        const schema_table *owner = &layout->tables[index];
        if (!is_in_scope(filter, index))
            continue;
        name_match match = reference_in_table(layout, index, wanted);
        bool has_no_bytes = !owner->source->columns;
        is_used |= has_no_bytes || match.kind == MATCH_ONE;
        if (has_no_bytes || match.kind == MATCH_NONE)
            continue;
        if (match.kind != MATCH_ONE)
            return name_list_fail(&owner->names, wanted, match, show_path(owner->source->name).text, why);
        if (!add_test(filter, match.column, &plan->tables[index], why))
            return false;
    }
    return is_used || fail_unknown(layout, filter, why);
}

bool filters_compile(const schema *layout, job *plan, failure *why)
{
    for (size_t i = 0; i < layout->spec->filter_count; i++) {
        const filter_option *filter = &layout->spec->filters[i];
        if (!apply_filter(layout, filter, plan, why))
            return fail_within(why, "--where '%s'", show(span_of(filter->text)).text);
    }
    return true;
}

void filters_for_folders(const job_spec *spec, size_t index, table_request *request)
{
    for (size_t i = 0; !spec->tagged && i < spec->filter_count; i++) {
        const filter_option *filter = &spec->filters[i];
        folder_test made = {.name = bytes_span(&filter->column)};
        span name;
        failure later; /* the planner meets it again */
        if (reference_split(spec, made.name, &name) == index + 1)
            made.name = name;
        if (is_in_scope(filter, index) && !column_number(made.name) &&
            value_test_make(&spec->inputs[index].values, filter->passing, bytes_span(&filter->value),
                            &made.test, &later))
            APPEND(request->folder_tests, request->folder_test_count) = made;
    }
}

void filters_free_for_folders(table_request *request)
{
    for (size_t i = 0; i < request->folder_test_count; i++)
        bytes_free(&request->folder_tests[i].test.value);
    free(request->folder_tests);
}
