#include "master/plan/typed/fill.h"

#include "format/jsonl/members.h"
#include "format/jsonl/syntax.h"
#include "format/value/render.h"
#include "master/plan/typed/typing.h"

#include <ctype.h>

enum { SEARCHED_LINES = 100 };

typedef enum { SORT_UNKNOWN, SORT_NUMBER, SORT_BOOLEAN, SORT_OTHER } json_sort;

/* The value is well formed. */
static json_sort sort_of_value(span value)
{
    if (!value.data || value.data[0] == 'n')
        return SORT_UNKNOWN;
    if (value.data[0] == 't' || value.data[0] == 'f')
        return SORT_BOOLEAN;
    return strchr("\"{[", value.data[0]) ? SORT_OTHER : SORT_NUMBER;
}

/* NaN and Infinity are read, but they are not JSON. */
static json_sort sort_of_fill(span fill)
{
    if (span_equal(fill, span_of("true")) || span_equal(fill, span_of("false")))
        return SORT_BOOLEAN;
    const uint8_t *end = fill.data + fill.size;
    return fill.size && isdigit(end[-1]) && json_pass_other(fill.data, end) == end ? SORT_NUMBER : SORT_OTHER;
}

/* JSON Lines has no types, so a column's first value that is not null stands for them all. */
static json_sort sort_of_member(const table *source, span name)
{
    span rest = table_first_rows(source);
    member_list list = {0};
    json_sort found = SORT_UNKNOWN;
    for (size_t lines = 0; !found && rest.size && lines < SEARCHED_LINES; lines++) {
        span line = {rest.data, 0};
        while (line.size < rest.size && !is_line_end(rest.data[line.size]))
            line.size++;
        rest = span_from(rest, size_min(line.size + 1, rest.size));
        if (members_read(&list, line))
            found = sort_of_value(json_find_path(line, name, &list.scratch));
    }
    members_free(&list);
    return found;
}

static json_sort sort_of_column(const schema *layout, column_ref column)
{
    const table *source = layout->tables[column.table].source;
    if (source->kind == FORMAT_JSONL && column.column < source->columns - source->added_columns)
        return sort_of_member(source, schema_own_name(layout, column));
    type_kind kind = typing_type_of(layout, column).kind;
    return type_is_number(kind) ? SORT_NUMBER : kind == TYPE_BOOL ? SORT_BOOLEAN : SORT_OTHER;
}

/* Whether JSON has the fill without quotes, as it has the column's own values. */
static bool is_bare(const schema *layout, const output_format *output, size_t place, json_sort fill)
{
    if (fill == SORT_OTHER || output->described[place].type.kind != TYPE_JSON)
        return false;
    json_sort column = sort_of_column(layout, layout->columns[layout->output[place]].from);
    return column == fill || column == SORT_UNKNOWN;
}

void fill_render(const schema *layout, const output_format *output, size_t column, bytes *to)
{
    bytes fill = bytes_copy(span_of(layout->spec->output.fill));
    type_kind kind = is_bare(layout, output, column, sort_of_fill(bytes_span(&fill))) ? TYPE_JSON : TYPE_TEXT;
    render_constant(output, column, kind, fill.size ? bytes_span(&fill) : NULL_VALUE, to);
    bytes_free(&fill);
}
