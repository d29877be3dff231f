#include "master/cli/tables.h"

#include "master/cli/output_format.h"
#include "master/output/destination.h"
#include "master/plan/budget.h"
#include "master/plan/filters.h"

#include <stdlib.h>

/* Only the result, or the unmatched rows of a table that is one file, can be meant to replace an input. */
static bool check_is_spared(const master_options *options, const table *input, size_t index, failure *why)
{
    for (size_t output = STREAM_ROWS + 1; output < OUTPUT_COUNT; output++) {
        const char *path = job_spec_output(&options->job, output);
        struct stat file;
        const char *read_as = !path                                ? NULL
                              : path_is_url(path)                  ? table_path_of(input, path, NULL)
                              : destination_find_file(path, &file) ? table_path_of(input, path, &file)
                                                                   : NULL;
        if (!read_as)
            continue;
        bool is_own = !options->job.tagged && index <= SIDE_RIGHT && output == STREAM_UNMATCHED_LEFT + index;
        if (!is_own || strcmp(read_as, input->name) != 0)
            return fail(why, STATUS_USAGE, "%s would replace the input %s; give it a path of its own",
                        output_names[output], show_path(read_as).text);
    }
    return true;
}

static const table *find_twin(const table_set *set, const char *const *paths, size_t index)
{
    for (size_t i = 0; i < index; i++)
        if (strcmp(paths[i], paths[index]) == 0)
            return set->tables[i];
    return NULL;
}

bool tables_open(table_set *set, const master_options *options, void (*warn)(void *context, const char *text),
                 failure *why)
{
    *set = (table_set){.room.most_bytes = budget_description_bytes(&options->means)};
    for (size_t i = 0; i < (options->job.tagged ? 1 : options->job.table_count); i++) {
        table_request *request = &set->requests[set->request_count++];
        *request = (table_request){
            .paths = options->job.paths + i,
            .path_count = options->job.tagged ? options->job.path_count : 1,
            .tagged = options->job.tagged,
            .place = i + 1,
            .options = &options->job.inputs[i],
            .threads = options->shared.threads,
            .row_limit_bytes = grant_row_limit_bytes(options->shared.memory_bytes),
            .memory_bytes = budget_decompressor_bytes(&options->means),
            .room = &set->room,
            .twin = find_twin(set, options->job.paths, i),
            .temp_dir = options->shared.temp_dir,
            /* Tagged lines are read once for each tag, and anything again after a worker is lost. */
            .read_twice = options->job.tagged || options->cluster.workers,
            .warn = warn,
        };
        filters_for_folders(&options->job, i, request);
        request->key_names = planner_key_names(&options->job, i, &request->key_name_count);
        request->path_names = planner_path_names(&options->job, &request->path_name_count);
        if (!(set->tables[i] = table_open(request, why)) ||
            !check_is_spared(options, set->tables[i], i, why) ||
            (i <= SIDE_RIGHT &&
             !output_format_check_side_file(&options->job, (side)i, set->tables[i], why)) ||
            !budget_check_names(&options->means, set->tables, i + 1, why))
            return false;
        set->room.most_bytes -= size_min(set->room.most_bytes, budget_names_bytes(set->tables + i, 1));
    }
    if (options->job.tagged)
        set->tables[1] = set->tables[0];
    return true;
}

void tables_close(table_set *set)
{
    for (size_t i = set->request_count; i-- > 0;) {
        table_free(set->tables[i]);
        filters_free_for_folders(&set->requests[i]);
        free((void *)set->requests[i].key_names);
        free((void *)set->requests[i].path_names);
    }
}
