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
