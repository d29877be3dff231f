#include "worker/map/made_slots.h"

#include "format/value/render.h"

void made_slots_unless_null(const key_maker *keys, row_reader *reader, column_run run, size_t count,
                            span *slots)
{
    const key_rules trimming = {.trim = keys->rules->trim};
    bool may_be_spelled = trimming.trim || keys->nulls->count;
    span values[GROUP_ROWS];
    reader->values(reader, run.column, values);
    reader->render(reader, run, slots);
    for (size_t row = 0; row < count; row++) {
        span value = values[row];
        if (may_be_spelled || UNLIKELY(value.size == strlen("\\N")))
            value = key_part(&trimming, keys->nulls, value, NULL);
        slots[row].size = value.size ? slots[row].size : 0;
    }
}

void made_slots_unless_key(const group *keyed, row_reader *reader, column_run run, span *slots)
{
    const span *keys = group_field(keyed, 0);
    reader->render(reader, run, slots);
    for (size_t row = 0, count = keyed->count; row < count; row++)
        if (slots[row].data == keys[row].data ? slots[row].size == keys[row].size
                                              : span_equal(slots[row], keys[row]))
            slots[row].size = 0;
}

/* A vector of text has a null for \N too, which a diff tells from an empty field. */
static void spell_nulls(row_reader *reader, size_t column, size_t count, span *values)
{
    span spelled[GROUP_ROWS];
    reader->values(reader, column, spelled);
    for (size_t row = 0; row < count; row++)
        if (!values[row].data)
            values[row] = spelled[row];
}

void made_slots_fields(const output_format *output, row_reader *reader, column_run run, size_t count,
                       arena *made, span *slots)
{
    const output_format text = {.kind = FORMAT_TEXT, .dialect = diff_dialect(output)};
    span *pieces = arena_spans(made, run.count * count);
    for (size_t i = 0; i < run.count; i++) {
        span *values = pieces + i * count;
        const column_type *type = reader->vector(reader, run.column + i, values);
        if (type->kind == TYPE_TEXT)
            spell_nulls(reader, run.column + i, count, values);
        render_values(&text, 0, type, values, count, made);
    }
    render_join(&text, pieces, run.count, count, made, slots);
}
