#include "master/input/columns.h"

#include "master/input/folder_keys.h"
#include "master/input/names.h"

#include <stdlib.h>

typedef struct {
    span name; /* less its surrounding spaces */
    bytes folded;
    uint32_t place;
    bool has_twin; /* another name of the header folds to the same */
} placed_name;

static int compare_folded(const placed_name *a, const placed_name *b)
{
    return span_compare(bytes_span(&a->folded), bytes_span(&b->folded));
}

static int compare_placed(const void *left, const void *right)
{
    const placed_name *a = left, *b = right;
    int order = compare_folded(a, b);
    order = order ? order : span_compare(a->name, b->name);
    return order ? order : (int)a->place - (int)b->place;
}

static placed_name *sort_names(const bytes *names, size_t count)
{
    placed_name *sorted = allocate(count, sizeof *sorted);
    for (uint32_t i = 0; i < count; i++) {
        span name = span_trim_spaces(bytes_span(&names[i]));
        sorted[i] = (placed_name){name, column_name_fold(name), i, false};
    }
    qsort(sorted, count, sizeof *sorted, compare_placed);
    for (size_t i = 1; i < count; i++)
        if (compare_folded(&sorted[i - 1], &sorted[i]) == 0)
            sorted[i - 1].has_twin = sorted[i].has_twin = true;
    return sorted;
}

static void free_sorted(placed_name *sorted, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes_free(&sorted[i].folded);
    free(sorted);
}

/* Case counts only where it tells two columns of one header apart. */
static int compare_across_files(const placed_name *a, const placed_name *b)
{
    int order = compare_folded(a, b);
    return order || !(a->has_twin || b->has_twin) ? order : span_compare(a->name, b->name);
}

static uint32_t own_columns(const table *input)
{
    return input->columns - input->added_columns;
}

/* `raw` is the name as a header has it, or NULL. */
static bool add_column(table *input, span name, const bytes *raw, failure *why)
{
    if (input->columns == MAX_COLUMNS)
        return fail(why, STATUS_INPUT, "the column '%s' takes the table over the limit of 65,536",
                    show(name).text);
    uint32_t column = input->columns++;
    input->names = reallocate(input->names, input->columns, sizeof *input->names);
    input->names[column] = bytes_copy(name);
    if (!input->raw_names)
        return true;
    input->raw_names = reallocate(input->raw_names, input->columns, sizeof *input->raw_names);
    bytes *written = &input->raw_names[column];
    *written = bytes_copy(raw ? bytes_span(raw) : span_of(""));
    if (!raw)
        column_name_write(&input->format, name, written);
    return true;
}

/* Fills in the field that holds each column, and marks the fields that hold one. */
static void match_names(const table *input, const bytes *names, size_t count, uint32_t *order,
                        bool *is_matched)
{
    size_t columns = own_columns(input);
    placed_name *wanted = sort_names(input->names, columns), *found = sort_names(names, count);
    memset(order, 0xff, columns * sizeof *order);
    for (size_t i = 0, j = 0; i < columns && j < count;) {
        int side = compare_across_files(&wanted[i], &found[j]);
        if (side == 0) {
            order[wanted[i].place] = found[j].place;
            is_matched[found[j].place] = true;
        }
        i += side <= 0;
        j += side >= 0;
    }
    free_sorted(wanted, columns);
    free_sorted(found, count);
}

static bool has_constant(const input_file *file, size_t column)
{
    for (size_t i = 0; i < file->constant_count; i++)
        if (file->constants[i].column == column)
            return true;
    return false;
}

static bool fail_other_columns(const table *input, const char *verb, const bytes *name, bool overlaps,
                               failure *why)
{
    char *advice =
        string_printf("; --for %zu --union takes the columns of all files", input->files->request->place);
    fail(why, STATUS_INPUT, "the header %s the column '%s', unlike the table's first file%s", verb,
         show(span_trim_spaces(bytes_span(name))).text, overlaps ? advice : ", and has none of that file's");
    free(advice);
    return false;
}

/* A file that shares no name with the others has no header, or another separator. */
static bool line_up(table *input, input_file *file, const bytes *names, const bytes *raw_names, size_t count,
                    bool *is_matched, failure *why)
{
    uint32_t columns = own_columns(input);
    file->order = allocate(columns + count, sizeof *file->order);
    file->order_count = columns;
    match_names(input, names, count, file->order, is_matched);
    bool overlaps = memchr(is_matched, true, count);
    bool unites = input->files->request->options->unite && overlaps && !input->files->is_open;
    for (uint32_t column = 0; column < columns && !unites; column++)
        if (file->order[column] == NO_FIELD && !(overlaps && has_constant(file, column)))
            return fail_other_columns(input, "lacks", &input->names[column], overlaps, why);
    for (uint32_t field = 0; field < count; field++) {
        if (is_matched[field])
            continue;
        if (!unites)
            return fail_other_columns(input, "adds", &names[field], overlaps, why);
        if (!add_column(input, bytes_span(&names[field]), raw_names ? &raw_names[field] : NULL, why))
            return false;
        file->order[file->order_count++] = field;
    }
    return true;
}

static void keep_order(input_file *file)
{
    free(file->order);
    file->order = NULL;
    file->order_count = 0;
}

static void put_in_order(input_file *file, size_t count)
{
    file->order = allocate(file->order_count = count, sizeof *file->order);
    for (uint32_t i = 0; i < count; i++)
        file->order[i] = i;
}

static bool are_the_same(const table *input, const bytes *names, size_t count)
{
    bool same = count == own_columns(input);
    for (size_t i = 0; same && i < count; i++)
        same = span_equal(bytes_span(&names[i]), bytes_span(&input->names[i]));
    return same;
}

bool columns_take_names(table *input, size_t index, bytes *names, bytes *raw_names, size_t count,
                        failure *why)
{
    input_file *file = &file_state_at(input, index)->description;
    bool ok = true;
    keep_order(file);
    if (!input->names) {
        input->columns = (uint32_t)count;
        input->names = names;
        input->raw_names = raw_names;
        names = raw_names = NULL;
    } else if (!are_the_same(input, names, count)) {
        bool *is_matched = allocate(count, sizeof *is_matched);
        ok = line_up(input, file, names, raw_names, count, is_matched, why);
        free(is_matched);
    }
    if (input->files->request->options->unite && !file->order)
        put_in_order(file, count); /* later files may add columns that this one lacks */
    bytes_list_free(names, count);
    bytes_list_free(raw_names, count);
    return ok;
}

static void finish_order(input_file *file, size_t columns)
{
    file->order = reallocate(file->order, columns, sizeof *file->order);
    while (file->order_count < columns)
        file->order[file->order_count++] = NO_FIELD;
    bool is_moved = false;
    for (size_t i = 0; i < columns; i++)
        is_moved |= file->order[i] != i;
    if (!is_moved)
        keep_order(file);
}

static uint32_t find_column(const table *input, span name)
{
    /* From the end, where a folder's key nearly always is. */
    for (uint32_t column = input->columns; column-- > 0;)
        if (column_names_alike(bytes_span(&input->names[column]), name))
            return column;
    return NO_FIELD;
}

static void set_constant(table *input, size_t index, uint32_t column, span value)
{
    file_state *state = file_state_at(input, index);
    input_file *file = &state->description;
    if (has_constant(file, column))
        return;
    APPEND(file->constants, file->constant_count) = (file_constant){column, bytes_copy(value)};
    file_state_charge(input, state, 2 * sizeof(file_constant) + SLACK_BYTES + value.size);
}

static bool take_folder_keys(table *input, size_t index, failure *why)
{
    folder_keys found = folder_keys_of(input->name, input->files->list.files[index].path);
    bool ok = true;
    for (size_t i = 0; ok && i < found.count; i++) {
        span name = bytes_span(&found.keys[i].name);
        uint32_t column = find_column(input, name);
        if (column == NO_FIELD) {
            column = input->columns;
            input->added_columns += ok = add_column(input, name, NULL, why);
        }
        set_constant(input, index, column, bytes_span(&folder_keys_find(&found, name)->value));
        input->has_constants = true;
    }
    folder_keys_free(&found);
    return ok;
}

static bool has_no_bytes(const listed_file *file)
{
    return file->is_regular && file->size == 0;
}

static bool check_folders(const table *input, failure *why)
{
    const table_files *files = input->files;
    for (size_t i = 0; !files->request->options->unite && i < input->file_count; i++)
        for (uint32_t column = own_columns(input); column < input->columns; column++)
            if (!has_no_bytes(&files->list.files[i]) &&
                !has_constant(&file_state_at(input, i)->description, column))
                return fail(why, STATUS_INPUT,
                            "%s is in no folder %s=..., unlike other files of the table; --for %zu --union "
                            "leaves that column empty",
                            show_path(files->list.files[i].path).text,
                            show(bytes_span(&input->names[column])).text, files->request->place);
    return true;
}

static bool add_file_column(table *input, span name, failure *why)
{
    if (find_column(input, name) != NO_FIELD)
        return fail(why, STATUS_USAGE, "--file-column: %s already has a column '%s'; choose another name",
                    show_path(input->name).text, show(name).text);
    if (!add_column(input, name, NULL, why))
        return false;
    input->added_columns++;
    input->has_constants = true;
    for (size_t i = 0; i < input->file_count; i++) {
        set_constant(input, i, input->columns - 1, span_of(input->files->list.files[i].path));
        if (!file_room_check(input->files->request, why))
            return false;
    }
    return true;
}

bool columns_add_constants(table *input, failure *why)
{
    table_files *files = input->files;
    const input_options *options = files->request->options;
    if (files->request->tagged || !input->columns)
        return true;
    input->has_constants = options->unite;
    for (size_t i = 0; i < input->file_count; i++) {
        if (files->states[i] && files->states[i]->description.order)
            finish_order(&files->states[i]->description, own_columns(input));
        if (!has_no_bytes(&files->list.files[i]) && !take_folder_keys(input, i, why))
            return false;
        if (!file_room_check(files->request, why))
            return false;
    }
    return check_folders(input, why) &&
           (!options->file_column || add_file_column(input, span_of(options->file_column), why));
}
