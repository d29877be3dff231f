#include "proto/plan/diff_plan.h"

#include <stdlib.h>

bool diff_plan_is_sound(const diff_plan *diff, const size_t fields[2], const output_format *output)
{
    size_t columns = 0;
    for (size_t i = 0; i < diff->run_count; i++) {
        const diff_run *run = &diff->runs[i];
        if (!run->count || run->fields[0] >= fields[0] || run->fields[1] >= fields[1])
            return false;
        columns += run->count;
    }
    return columns == diff->column_count && diff->changed_output <= output->columns;
}

void diff_plan_free(diff_plan *diff)
{
    for (size_t i = 0; i < diff->column_count; i++)
        bytes_free(&diff->columns[i].name);
    free(diff->columns);
    free(diff->runs);
}
