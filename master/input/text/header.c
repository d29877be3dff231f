#include "master/input/text/header.h"

#include "master/input/names.h"

#include <stdlib.h>

typedef struct {
    preview *front;
    const dialect *format;
    const table_request *request;
    dialect lines;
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
    return row->fields <= MAX_COLUMNS && (row->form <= ROW_LITERAL || row->form == ROW_QUOTED_SEPARATOR);
}

static bool is_note(const preview *front, const row_extent *row)
{
    return byte_stream_ahead(front->text).data[row->start] == '#';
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
        if (next.titles && is_note(search->front, &next.row) &&
            !(can_be_title_or_header(&next.row) && has_keys(search, &next.row, false))) {
            next.notes++;
            preview_peek(search->front, &search->lines, next.row.start, &next.row);
            continue;
        }
        if (!can_be_title_or_header(&next.row))
            return;
        size_t filled = filled_fields(search, &next.row);
        if (has_keys(search, &next.row, next.titles == 0)) {
            next.has_keys = true;
            if (next.titles == 0 || filled > most_filled)
                *found = next;
            else
                found->later_keys_at = next.row.start;
            return;
        }
        most_filled = size_max(most_filled, filled);
        next.titles++;
    } while (next.titles + next.blank_rows < SEARCHED_ROWS && next.row.next < PREVIEW_SEARCH_BYTES &&
             preview_peek(search->front, search->format, next.row.next, &next.row));
}

/* Moves to the next row that is not empty, past one that is taken as a physical line. */
static bool pass_note(header_search *search, found_header *at)
{
    preview *front = search->front;
    if (!preview_peek(front, &search->lines, at->row.start, &at->row) || at->row.form == ROW_UNFINISHED)
        return false;
    at->notes++;
    while (at->row.next < PREVIEW_SEARCH_BYTES &&
           preview_peek(front, search->format, at->row.next, &at->row)) {
        if (!preview_row_is_empty(front, search->format, &at->row))
            return true;
        at->blank_rows += at->row.form != ROW_COMMENT;
    }
    return false;
}

/* With no names to go by, a line that starts with # is the header if it is as wide as the rows below. */
static void find_note_as_wide(header_search *search, found_header *found, found_header plain)
{
    while (found->row.start < plain.row.start && found->row.fields != plain.row.fields)
        if (!pass_note(search, found))
            break;
    preview_peek(search->front, search->format, found->row.start, &found->row);
    found->has_keys = can_be_title_or_header(&found->row) && has_keys(search, &found->row, true);
}

/* The first row starts with #. The header is the first row that does not, or else the last that does and has
 * the keys, as VCF's has. */
static void pass_notes(header_search *search, found_header *found)
{
    found_header plain = *found, keyed = {0};
    bool has_plain = true;
    while (has_plain && is_note(search->front, &plain.row)) {
        if (can_be_title_or_header(&plain.row) && has_keys(search, &plain.row, false)) {
            keyed = plain;
            keyed.has_keys = true;
        }
        has_plain = pass_note(search, &plain);
    }
    found_header below = plain;
    if (has_plain && search->request->key_name_count)
        pass_titles(search, &below);
    if (below.has_keys && !(keyed.has_keys && below.titles))
        *found = below;
    else if (keyed.has_keys)
        *found = keyed;
    else
        find_note_as_wide(search, found, has_plain ? plain : *found);
}

void header_drop_preamble(preview *front, const input_options *options)
{
    const dialect lines = dialect_of_lines(options);
    row_extent row, next;
    while (preview_peek(front, &lines, 0, &row) && row.form != ROW_UNFINISHED && row.end >= 2 &&
           memcmp(byte_stream_ahead(front->text).data, "##", 2) == 0 &&
           preview_peek(front, &lines, row.next, &next) && is_note(front, &next)) {
        front->skipped += row.form != ROW_COMMENT;
        preview_drop(front, row.next);
    }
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
    header_search search = {front, format, request, dialect_of_lines(request->options), {0}};
    if (is_note(front, &found->row))
        pass_notes(&search, found);
    else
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
