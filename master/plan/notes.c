#include "master/plan/notes.h"

#include "master/plan/headers.h"

#include <stdlib.h>

static span key_column_name(const schema *layout, column_ref key)
{
    return span_trim_spaces(bytes_span(&layout->tables[key.table].names.names[key.column]));
}

static char *key_name(const schema *layout, const schema_join *join, const comparison_op *ops)
{
    bytes text = bytes_copy(span_of(""));
    for (size_t part = 0; part < join->parts + join->comparisons; part++) {
        span left = key_column_name(layout, join->keys[SIDE_LEFT][part]);
        span right = key_column_name(layout, join->keys[SIDE_RIGHT][part]);
        bytes_printf(&text, "%s%s", part ? "," : "", show(left).text);
        if (part >= join->parts || !span_equal(left, right))
            bytes_printf(&text, "%s%s",
                         part < join->parts ? "=" : comparison_op_names[ops[part - join->parts]],
                         show(right).text);
    }
    return (char *)text.data;
}

static key_origin find_origin(const schema_join *join, side which)
{
    const column_ref *keys = join->keys[which];
    bool is_known = join->parts && !(which == SIDE_LEFT && join->left_is_merged);
    for (size_t part = 0; part < join->parts; part++)
        is_known = is_known && keys[part].table == keys[0].table;
    if (!is_known)
        return (key_origin){0};
    key_origin origin = {true, keys[0].table, allocate(join->parts, sizeof *origin.columns)};
    for (size_t part = 0; part < join->parts; part++)
        origin.columns[part] = keys[part].column;
    return origin;
}

void notes_take(const schema *layout, plan_notes *notes)
{
    for (size_t j = 0; j < layout->spec->join_count; j++) {
        const schema_join *join = &layout->joins[j];
        notes->joins[j] = (join_notes){key_name(layout, join, layout->spec->joins[j].ops),
                                       {find_origin(join, SIDE_LEFT), find_origin(join, SIDE_RIGHT)}};
    }
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        const table *source = layout->tables[which].source;
        if (format_is_typed(source->kind))
            continue;
        bytes_append(&notes->unmatched_headers[which], span_of(layout->spec->output.bom ? UTF8_MARK : ""));
        if (layout->spec->tagged || !source->has_names)
            continue;
        bytes line = headers_of_table(source);
        bytes_append(&notes->unmatched_headers[which], bytes_span(&line));
        bytes_free(&line);
        bytes_append(&notes->unmatched_headers[which], span_of("\n"));
    }
}

void plan_notes_free(plan_notes *notes)
{
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        for (size_t j = 0; j < COUNT_OF(notes->joins); j++)
            free(notes->joins[j].origins[which].columns);
        bytes_free(&notes->unmatched_headers[which]);
    }
    for (size_t j = 0; j < COUNT_OF(notes->joins); j++)
        free(notes->joins[j].key_name);
    for (size_t i = 0; i < notes->warning_count; i++)
        free(notes->warnings[i]);
    free((void *)notes->warnings);
    *notes = (plan_notes){0};
}
