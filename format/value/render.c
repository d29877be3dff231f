#include "format/value/render.h"

#include "format/jsonl/strings.h"
#include "format/text/convert.h"
#include "format/value/cell.h"
#include "format/value/cpp_calls.h"
#include "format/value/misfit.h"
#include "format/value/parse.h"
#include "format/value/spelling.h"

static const value_rules iso_times;

/* The column that is being rendered. */
typedef struct {
    const output_format *output;
    size_t index;
    const table_column *column;
    const value_rules *times;
    arena *made;
} target;

ALWAYS_INLINE span keep(arena *made, uint8_t *end)
{
    span piece = {made->next, (size_t)(end - made->next)};
    made->next = end;
    return piece;
}

static span misfit(const target *into, misfit_cause cause, span text)
{
    uint8_t *to = arena_room(into->made, 1 + MISFIT_BYTES);
    *to = into->output->kind == FORMAT_JSONL ? JSON_MISFIT : CELL_MISFIT;
    return keep(into->made, misfit_put(cause, into->index, text, to + 1));
}

static span not_utf8(const target *into, type_kind from, span text)
{
    return misfit(into, from == TYPE_TEXT ? MISFIT_ENCODING : MISFIT_BINARY, text);
}

ROW_LOOP static void make_fields(const dialect *out, bool may_clash, span *values, size_t count, arena *made)
{
    for (span *value = values; value < values + count; value++) {
        if (!value->data) {
            value->data = no_bytes;
        } else if (may_clash && UNLIKELY(field_looks_null(*value))) {
            uint8_t *to = arena_room(made, field_write_bound(value->size));
            *to = out->quote;
            to = copy_with_slack(to + 1, *value);
            *to = out->quote;
            *value = keep(made, to + 1);
        } else if (may_clash && UNLIKELY(has_marks(*value, out, out, out->separator))) {
            *value = keep(made, field_write(out, *value, arena_room(made, field_write_bound(value->size))));
        }
    }
}

static void render_fields(const dialect *out, const column_type *type, span *values, size_t count,
                          arena *made)
{
    values_spell(type, values, count, made);
    bool is_plain = !type_is_bytes(type->kind) && type->kind != TYPE_JSON &&
                    strchr(",;|\t", out->separator) && out->quote == '"';
    make_fields(out, !is_plain && out->quoting != QUOTING_NONE, values, count, made);
}

/* With `quotes` 0 or 1 around a text that needs no escape. */
ALWAYS_INLINE span make_member(span label, span text, size_t quotes, arena *made)
{
    uint8_t *to = copy_with_slack(arena_room(made, label.size + text.size + 2), label);
    *to = '"';
    to = copy_with_slack(to + quotes, text);
    *to = '"';
    return keep(made, to + quotes);
}

static span make_escaped_member(const target *into, type_kind from, span text)
{
    span label = bytes_span(&into->column->label);
    if (!utf8_is_valid(text.data, text.size))
        return not_utf8(into, from, text);
    size_t size = json_string_size(text);
    if (size > MAX_ROW_BYTES)
        return misfit(into, MISFIT_SIZE, text);
    if (size == text.size + 2)
        return make_member(label, text, 1, into->made);
    return keep(into->made,
                json_put_string(text, copy_with_slack(arena_room(into->made, label.size + size), label)));
}

ROW_LOOP static void make_members(const target *into, const column_type *type, span *values, size_t count)
{
    static const uint8_t null[SLACK_BYTES] = "null";
    type_kind kind = type->kind;
    if (kind != TYPE_JSON)
        values_spell(type, values, count, into->made);
    span label = bytes_span(&into->column->label);
    bool is_bare = kind == TYPE_JSON || kind == TYPE_BOOL || type_is_number(kind);
    for (span *value = values; value < values + count; value++) {
        if (!value->data)
            *value = make_member(label, (span){null, strlen("null")}, 0, into->made);
        else if (is_bare) /* but for nan and inf, which JSON has no number for */
            *value = make_member(label, *value, kind == TYPE_FLOAT && value->data[value->size - 1] > '9',
                                 into->made);
        else if (LIKELY(json_is_plain(*value)))
            *value = make_member(label, *value, 1, into->made);
        else
            *value = make_escaped_member(into, kind, *value);
    }
}

/* For a type whose values have `width` bytes, which is at most 8. */
ROW_LOOP static void make_short_cells(size_t width, span *values, size_t count, arena *made)
{
    enum { STRIDE = 16 };
    uint8_t *to = arena_room(made, count * STRIDE);
    made->next += count * STRIDE;
    for (size_t i = 0; i < count; i++, to += STRIDE) {
        const uint8_t *value = values[i].data;
        size_t size = value ? width + 1 : CELL_NULL;
        *to = (uint8_t)size;
        memcpy(to + 1, value ? value : no_bytes, sizeof(uint64_t));
        values[i] = (span){to, size + !size};
    }
}

ALWAYS_INLINE span make_cell(span value, arena *made)
{
    return keep(made, cell_put(value, arena_room(made, value.size + CELL_HEADER_BYTES)));
}

ROW_LOOP static void make_cells(const target *into, const column_type *type, bool must_be_utf8, span *values,
                                size_t count)
{
    size_t size = count * CELL_HEADER_BYTES;
    for (size_t i = 0; i < count; i++)
        size += values[i].size;
    arena *made = into->made;
    uint8_t *to = arena_room(made, size);
    for (span *value = values; value < values + count; value++) {
        if (LIKELY(!must_be_utf8 || json_is_plain(*value) || utf8_is_valid(value->data, value->size))) {
            uint8_t *start = to;
            to = cell_put(*value, to);
            *value = (span){start, (size_t)(to - start)};
        } else {
            made->next = to;
            *value = not_utf8(into, type->kind, *value);
            to = arena_room(made, size);
        }
    }
    made->next = to;
}

/* By way of their text, so that each type needs only to be spelled and to be parsed. */
static void convert(const target *into, const column_type *from, span *values, size_t count)
{
    values_spell(from, values, count, into->made);
    if (type_is_bytes(into->column->type.kind) && !into->column->type.width) {
        bool is_unchecked = from->kind == TYPE_TEXT || from->kind == TYPE_BINARY;
        make_cells(into, from, is_unchecked && into->column->type.kind == TYPE_STRING, values, count);
        return;
    }
    for (span *value = values; value < values + count; value++) {
        column_type type = into->column->type;
        uint8_t parsed[MAX_DECIMAL_BYTES + SLACK_BYTES];
        span text = value->data ? span_trim_spaces(*value) : *value, typed = NULL_VALUE;
        if (text.size && !value_parse(&type, into->times, text, parsed, &typed)) {
            *value = misfit(into, MISFIT_TYPE, text);
        } else if (into->output->kind == FORMAT_JSONL) {
            make_members(into, &type, &typed, 1);
            *value = typed;
        } else {
            *value = make_cell(typed, into->made);
        }
    }
}

/* Elsewhere these spellings are null only in keys, but no number or date could hold them. */
static void find_spelled_nulls(const reader_settings *settings, size_t output, span *values, size_t count)
{
    if (!settings->nulls || !settings->nulls->count)
        return;
    type_kind kind = settings->output->described[output].type.kind;
    for (size_t i = 0; kind != TYPE_JSON && !type_is_bytes(kind) && i < count; i++)
        if (values[i].data && value_is_null(settings->nulls, span_trim_spaces(values[i])))
            values[i] = NULL_VALUE;
}

void render_table_values(const reader_settings *settings, size_t column, const column_type *type,
                         span *values, size_t count, arena *made)
{
    const output_format *output = settings->output;
    if (output->kind == FORMAT_TEXT) {
        render_fields(&output->dialect, type, values, count, made);
        return;
    }
    if (type->kind == TYPE_TEXT)
        find_spelled_nulls(settings, column, values, count);
    const value_rules *times = settings->times && !type_is_time(type->kind) ? settings->times : &iso_times;
    const target into = {output, column, &output->described[column], times, made};
    bool is_kept = output->kind == FORMAT_PARQUET && column_type_equal(type, &into.column->type);
    if (output->kind == FORMAT_JSONL && into.column->type.kind == TYPE_JSON)
        make_members(&into, type, values, count);
    else if (is_kept && type->width && type->width <= sizeof(uint64_t))
        make_short_cells(type->width, values, count, made);
    else if (is_kept)
        make_cells(&into, type, false, values, count);
    else
        convert(&into, type, values, count);
}

void render_values(const output_format *output, size_t column, const column_type *type, span *values,
                   size_t count, arena *made)
{
    render_table_values(&(reader_settings){.output = output}, column, type, values, count, made);
}

/* With `move_bytes`, no piece is longer, and one move copies each. */
ALWAYS_INLINE uint8_t *join_pieces(const span *pieces, size_t columns, size_t count, span separator,
                                   uint8_t *to, span *slots, size_t move_bytes)
{
    uint8_t between = separator.data[0];
    for (size_t row = 0, gap = separator.size; row < count; row++) {
        uint8_t *start = to;
        for (const span *piece = pieces + row, *end = piece + columns * count; piece < end; piece += count) {
            span text = *piece;
            to = move_bytes ? (uint8_t *)memmove(to, text.data, move_bytes) + text.size
                            : copy_with_slack(to, text);
            if (gap)
                *to++ = between;
        }
        slots[row] = (span){start, (size_t)(to - start) - gap};
    }
    return to;
}

ROW_LOOP void render_join(const output_format *output, const span *pieces, size_t columns, size_t count,
                          arena *made, span *slots)
{
    enum { SHORT_BYTES = 16 };
    span separator = output_separator(output);
    size_t size = count * columns * separator.size, size_bits = 0;
    for (size_t i = 0; i < count * columns; i++) {
        size += pieces[i].size;
        size_bits |= pieces[i].size;
    }
    uint8_t *to = arena_room(made, size);
    made->next = size_bits < SHORT_BYTES
                     ? join_pieces(pieces, columns, count, separator, to, slots, SHORT_BYTES)
                     : join_pieces(pieces, columns, count, separator, to, slots, 0);
}

void render_vectors(row_reader *reader, const reader_settings *settings, column_run run, size_t count,
                    span *slots)
{
    span *pieces = run.count == 1 ? slots : arena_spans(settings->made, run.count * count);
    for (size_t i = 0; i < run.count; i++) {
        span *values = pieces + i * count;
        const column_type *type = reader->vector(reader, run.column + i, values);
        render_table_values(settings, run.output + i, type, values, count, settings->made);
    }
    if (run.count > 1)
        render_join(settings->output, pieces, run.count, count, settings->made, slots);
}

void render_constant(const output_format *output, size_t column, type_kind kind, span text, bytes *to)
{
    bytes padded = bytes_copy(text);
    bytes_reserve(&padded, 0);
    span piece = text.data ? bytes_span(&padded) : NULL_VALUE;
    arena made = {.permit = &(long_row_permit){0}};
    render_values(output, column, &(column_type){.kind = kind}, &piece, 1, &made);
    bytes_append(to, piece);
    arena_free(&made);
    bytes_free(&padded);
}

size_t render_overhead_bytes(const output_format *output, column_run run)
{
    size_t size = run.count * 2 * sizeof(span);
    for (size_t i = 0; output->kind == FORMAT_JSONL && i < run.count; i++)
        size += 2 * output->described[run.output + i].label.size;
    return size;
}
