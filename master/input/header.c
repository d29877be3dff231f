#include "master/input/header.h"

#include "master/input/names.h"

#include <stdlib.h>

typedef struct {
    preview *front;
    const dialect *format;
    const table_request *request;
    bytes scratch;
} header_search;

static bool has_name(header_search *search, const row_extent *row, span name)
{
    for (size_t i = 0; i < row->fields; i++)
        if (column_names_alike(preview_field_value(search->front, search->format, row, i, &search->scratch),
                               name))
            return true;
    return false;
}

/* Numbers alone are enough for the first row, but are no reason to take a later one. */
static bool has_keys(header_search *search, const row_extent *row, bool is_first)
{
    bool is_named = false;
    for (size_t i = 0; i < search->request->key_name_count; i++) {
        span name = search->request->key_names[i];
        size_t number = column_number(name);
        if (!(number && name.data[0] == '#') && has_name(search, row, name))
            is_named = true;
        else if (number == 0 || number > row->fields)
            return false;
    }
    return is_first || is_named;
}

static size_t filled_fields(header_search *search, const row_extent *row)
{
    size_t filled = 0;
    for (size_t i = 0; i < row->fields; i++) {
        span value = preview_field_value(search->front, search->format, row, i, &search->scratch);
        filled += span_trim_spaces(value).size != 0;
    }
    return filled;
}

static bool can_be_title_or_header(const row_extent *row)
{
    return row->fields <= MAX_COLUMNS && (row->form <= ROW_IRREGULAR || row->form == ROW_QUOTED_SEPARATOR);
}

/* Moves `found` from the first row to the first that has the keys, if those above it are titles. */
static void pass_titles(header_search *search, found_header *found)
{
    found_header next = *found;
    size_t most_filled = 0;
    do {
        if (preview_row_is_empty(search->front, search->format, &next.row)) {
            next.blank_rows += next.row.form != ROW_COMMENT;
            continue;
        }
        if (!can_be_title_or_header(&next.row))
            return;
        size_t filled = filled_fields(search, &next.row);
        if (has_keys(search, &next.row, next.titles == 0)) {
            next.has_keys = true;
            if (next.titles == 0 || filled > most_filled)
                *found = next;
            return;
        }
        most_filled = size_max(most_filled, filled);
        next.titles++;
    } while (next.titles + next.blank_rows < SEARCHED_ROWS && next.row.next < PREVIEW_SEARCH_BYTES &&
             preview_peek(search->front, search->format, next.row.next, &next.row));
}

bool header_find(preview *front, const dialect *format, const table_request *request, found_header *found)
{
    *found = (found_header){0};
    for (;;) {
        if (found->row.next >= PREVIEW_SEARCH_BYTES ||
            !preview_peek(front, format, found->row.next, &found->row))
            return false;
        if (!preview_row_is_empty(front, format, &found->row))
            break;
        found->blank_rows += found->row.form != ROW_COMMENT;
    }
    if (!options_have_header(request->options))
        return true;
    header_search search = {front, format, request, {0}};
    pass_titles(&search, found);
    bytes_free(&search.scratch);
    return preview_peek(front, format, found->row.start, &found->row);
}

bytes *header_names(const preview *front, const dialect *format, const row_extent *row, bool raw)
{
    bytes *names = allocate(row->fields, sizeof *names), scratch = {0};
    for (size_t i = 0; i < row->fields; i++)
        names[i] = bytes_copy(raw ? row_field(byte_stream_ahead(front->text).data, row->start, front->ends, i)
                                  : preview_field_value(front, format, row, i, &scratch));
    bytes_free(&scratch);
    return names;
}

void header_names_free(bytes *names, size_t count)
{
    for (size_t i = 0; names && i < count; i++)
        bytes_free(&names[i]);
    free(names);
}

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

bool header_line_up(const table *input, const bytes *names, size_t count, input_file *file, failure *why)
{
    placed_name *wanted = sort_names(input->names, input->columns), *found = sort_names(names, count);
    uint32_t *order = allocate(input->columns, sizeof *order);
    bool ok = true, is_moved = false;
    for (size_t i = 0; ok && i < size_max(count, input->columns); i++) {
        int side = i == count ? -1 : 1; /* if one header has run out */
        if (i < size_min(count, input->columns))
            side = compare_across_files(&wanted[i], &found[i]);
        if (side) {
            ok = fail(why, STATUS_INPUT, "the header %s the column '%s', unlike the table's first file",
                      side < 0 ? "lacks" : "adds", show(side < 0 ? wanted[i].name : found[i].name).text);
        } else {
            order[wanted[i].place] = found[i].place;
            is_moved |= wanted[i].place != found[i].place;
        }
    }
    free_sorted(wanted, input->columns);
    free_sorted(found, count);
    if (ok && is_moved) {
        file->order = order;
        file->order_count = count;
    } else {
        free(order);
    }
    return ok;
}
