#include "master/plan/job_spec.h"

#include <stdlib.h>

const char *const join_kind_names[] = {"inner", "left",  "right", "full",  "semi",
                                       "anti",  "cross", "diff",  "outer", NULL};

const char *const output_names[OUTPUT_COUNT] = {"the output", "--unmatched-left", "--unmatched-right",
                                                "--rejects", "--report"};

const char *job_spec_output(const job_spec *spec, size_t output)
{
    const char *const paths[OUTPUT_COUNT] = {spec->output.path ? spec->output.path : "-",
                                             spec->unmatched[SIDE_LEFT], spec->unmatched[SIDE_RIGHT],
                                             spec->rejects, spec->report};
    return paths[output];
}

void selected_columns_free(selected_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bytes_free(&columns[i].whole);
        bytes_free(&columns[i].new_name);
        bytes_free(&columns[i].old_name);
    }
    free(columns);
}

static void free_input(input_options *input)
{
    bytes_list_free(input->column_names, input->column_count);
    bytes_list_free(input->nulls.spellings, input->nulls.count);
    bytes_list_free(input->not_nulls.spellings, input->not_nulls.count);
    value_rules_free(&input->values);
}

static void free_output(output_options *output)
{
    selected_columns_free(output->select, output->select_count);
    bytes_list_free(output->drop.names, output->drop.count);
    for (size_t i = 0; i < output->type_count; i++)
        bytes_free(&output->types[i].name);
    free(output->types);
}

void job_spec_free(job_spec *spec)
{
    for (size_t i = 0; i < COUNT_OF(spec->inputs); i++)
        free_input(&spec->inputs[i]);
    for (size_t j = 0; j < COUNT_OF(spec->joins); j++)
        for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
            bytes_list_free(spec->joins[j].on[which].names, spec->joins[j].on[which].count);
    for (size_t i = 0; i < spec->filter_count; i++) {
        bytes_free(&spec->filters[i].column);
        bytes_free(&spec->filters[i].value);
    }
    free(spec->filters);
    free_output(&spec->output);
    bytes_free(&spec->within.ordinal);
    free(spec->paths);
}
