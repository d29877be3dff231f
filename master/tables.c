#include "master/tables.h"

#include "master/plan/budget.h"

#include <stdlib.h>

bool tables_open(table_set *set, const master_options *options, void (*warn)(void *context, const char *text),
                 failure *why)
{
    *set = (table_set){0};
    for (size_t i = 0; i < (options->tagged ? 1 : options->table_count); i++) {
        table_request *request = &set->requests[set->request_count++];
        *request = (table_request){
            .paths = options->paths + i,
            .path_count = options->tagged ? options->path_count : 1,
            .tagged = options->tagged,
            .options = &options->inputs[i],
            .row_limit_bytes = grant_row_limit_bytes(options->shared.memory_bytes),
            .memory_bytes = budget_decompressor_bytes(options),
            .temp_dir = options->shared.temp_dir,
            /* Tagged lines are read once for each tag, and anything again after a worker is lost. */
            .read_twice = options->tagged || options->cluster.workers,
            .warn = warn,
        };
        request->key_names = planner_key_names(options, i, &request->key_name_count);
        if (!(set->tables[i] = table_open(request, why)) ||
            !budget_check_names(options, set->tables, i + 1, why))
            return false;
    }
    if (options->tagged)
        set->tables[1] = set->tables[0];
    return true;
}

void tables_close(table_set *set)
{
    for (size_t i = 0; i < set->request_count; i++) {
        table_free(set->tables[i]);
        free((void *)set->requests[i].key_names);
    }
}
