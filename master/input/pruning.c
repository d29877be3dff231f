#include "master/input/pruning.h"

#include "master/input/folder_keys.h"
#include "master/input/names.h"

#include <stdlib.h>

static bool is_ruled_out(const table *input, const listed_file *file)
{
    const table_request *request = input->files->request;
    folder_keys keys = folder_keys_of(input->name, file->path);
    bool fails = false;
    for (size_t i = 0; !fails && i < request->folder_test_count; i++) {
        const folder_test *given = &request->folder_tests[i];
        const folder_key *key = folder_keys_find(&keys, given->name);
        fails = key && value_test_rules_out(&given->test, &request->options->values, &request->options->nulls,
                                            bytes_span(&key->value));
    }
    folder_keys_free(&keys);
    return fails;
}

void pruning_apply(table *input)
{
    listing *list = &input->files->list, *pruned = &input->files->pruned;
    if (!input->files->request->folder_test_count)
        return;
    bool *fails = allocate(list->count, sizeof *fails), has_rows = false, has_pipe = false;
    for (size_t i = 0; i < list->count; i++) {
        fails[i] = is_ruled_out(input, &list->files[i]);
        has_rows |= !fails[i] && list->files[i].size;
        has_pipe |= !list->files[i].is_regular; /* which could not be opened again */
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        bool stays = !fails[i] || has_pipe || (!has_rows && list->files[i].size);
        has_rows |= stays && list->files[i].size;
        if (stays)
            list->files[kept++] = list->files[i];
        else
            APPEND(pruned->files, pruned->count) = list->files[i];
    }
    list->count = kept;
    free(fails);
}

static bool is_own_column(const table *input, span name)
{
    for (uint32_t column = 0; column < input->columns - input->added_columns; column++)
        if (column_names_alike(bytes_span(&input->names[column]), name))
            return true;
    return false;
}

bool pruning_withdraw(const table *input, table_request *request)
{
    size_t kept = 0, count = request->folder_test_count;
    if (!input->files->pruned.count)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (is_own_column(input, request->folder_tests[i].name))
            bytes_free(&request->folder_tests[i].test.value);
        else
            request->folder_tests[kept++] = request->folder_tests[i];
    }
    request->folder_test_count = kept;
    return kept < count;
}
