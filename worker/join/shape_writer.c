#include "worker/join/shape_writer.h"

#include <stdlib.h>

enum { UNROLLED_STEPS = 4 };

static const uint16_t always_first[GROUP_ROWS];

static void add_literal(field_writer *writer, span literal)
{
    writer->literal_bytes += literal.size;
    writer_step *last = writer->step_count ? &writer->steps[writer->step_count - 1] : NULL;
    if (!literal.size)
        return;
    if (last && last->tail_size + literal.size <= sizeof last->tail) {
        memcpy((uint8_t *)&last->tail + last->tail_size, literal.data, literal.size);
        last->tail_size += (uint8_t)literal.size;
    } else {
        APPEND(writer->steps, writer->step_count) = (writer_step){.is_literal = true, .literal = literal};
    }
}

static void field_writer_init(field_writer *writer, const field_plan *field)
{
    for (const piece *part = field->pieces; part && part < field->pieces + field->piece_count; part++) {
        bool is_key_part = part->kind == PIECE_KEY_PART, is_escaped = is_key_part && field->piece_count > 1;
        if (part->kind == PIECE_LITERAL) {
            add_literal(writer, bytes_span(&part->literal));
        } else if (part->field == NULL_FIELD) {
            writer->has_null_part = true;
        } else {
            APPEND(writer->steps, writer->step_count) =
                (writer_step){.is_changed = part->kind == PIECE_CHANGED,
                              .is_key_part = is_key_part,
                              .is_escaped = is_escaped,
                              .from = part->from,
                              .field = part->field,
                              .has_fallback = part->has_fallback,
                              .fallback_from = part->fallback_from,
                              .fallback = part->fallback};
            writer->has_fallbacks |= part->has_fallback;
            writer->has_escapes |= is_escaped;
        }
    }
    if (!writer->step_count)
        APPEND(writer->steps, writer->step_count) =
            (writer_step){.is_literal = true, .literal = {no_bytes, 0}};
}

void shape_writer_init(shape_writer *writer, const shape *result)
{
    *writer = (shape_writer){allocate(result->field_count, sizeof(field_writer)), result->field_count};
    for (size_t i = 0; i < result->field_count; i++)
        field_writer_init(&writer->fields[i], &result->fields[i]);
}

void shape_writer_free(shape_writer *writer)
{
    for (size_t i = 0; i < writer->field_count; i++)
        free(writer->fields[i].steps);
    free(writer->fields);
}

pairing pairing_part(const pairing *whole, size_t start, size_t count)
{
    pairing part = {.count = count, .changed = whole->changed ? whole->changed + start : NULL};
    for (int which = 0; which < 2; which++)
        if (whole->sides[which].records)
            part.sides[which] = selection_part(whole->sides[which], start, count);
    return part;
}

/* What a step copies for result i is values[picks[i]]. */
typedef struct {
    const span *values;
    const uint16_t *picks;
    uint64_t tail;
    size_t tail_size;
    bool is_escaped;
    const span *fallbacks; /* or NULL */
    const uint16_t *fallback_picks;
} step_source;

ALWAYS_INLINE step_source source_of(const writer_step *step, const pairing *rows)
{
    step_source from = {&step->literal, always_first, step->tail, step->tail_size,
                        .is_escaped = step->is_escaped};
    if (step->is_changed) {
        from.values = rows->changed;
        from.picks = group_all(rows->sides[SIDE_LEFT].records).picks;
    } else if (!step->is_literal) {
        from.values = group_field(rows->sides[step->from].records, step->field);
        from.picks = rows->sides[step->from].picks;
    }
    if (step->has_fallback) {
        from.fallbacks = group_field(rows->sides[step->fallback_from].records, step->fallback);
        from.fallback_picks = rows->sides[step->fallback_from].picks;
    }
    return from;
}

ALWAYS_INLINE span value_at(const step_source *from, size_t row, bool may_fall_back)
{
    span value = from->values[from->picks[row]];
    return may_fall_back && !value.size ? from->fallbacks[from->fallback_picks[row]] : value;
}

void field_writer_measure(const field_writer *writer, const pairing *rows, size_t *sizes)
{
    size_t count = rows->count, literal_bytes = writer->literal_bytes;
    for (size_t i = 0; i < count; i++)
        sizes[i] += literal_bytes;
    for (const writer_step *step = writer->steps; step < writer->steps + writer->step_count; step++) {
        step_source from = source_of(step, rows);
        if (step->has_fallback)
            for (size_t i = 0; i < count; i++)
                sizes[i] += value_at(&from, i, true).size << from.is_escaped;
        else if (!step->is_literal)
            for (size_t i = 0; i < count; i++)
                sizes[i] += value_at(&from, i, false).size << from.is_escaped;
    }
}

/* With a `limit`, it gives up and returns NULL rather than come near that. */
ALWAYS_INLINE uint8_t *write_steps(const field_writer *writer, const pairing *rows, uint8_t *to,
                                   const uint8_t *limit, span *written, bool is_plain, size_t steps)
{
    /* Local copies stay in registers, which the compiler could not assume of anything that `to` may alias. */
    step_source near[UNROLLED_STEPS];
    for (size_t step = 0; step < size_min(steps, UNROLLED_STEPS); step++)
        near[step] = source_of(&writer->steps[step], rows);
    for (size_t i = 0, count = rows->count; i < count; i++) {
        uint8_t *start = to;
        if (UNLIKELY(limit && to > limit))
            return NULL;
        for (size_t step = 0; step < steps; step++) {
            step_source from = step < UNROLLED_STEPS ? near[step] : source_of(&writer->steps[step], rows);
            span value = value_at(&from, i, !is_plain && from.fallbacks);
            if (UNLIKELY(value.size > SLACK_BYTES) && limit && (ptrdiff_t)value.size > limit - to)
                return NULL;
            to = !is_plain && from.is_escaped ? key_escape(value, to) : copy_with_slack(to, value);
            memcpy(to, &from.tail, sizeof from.tail);
            to += from.tail_size;
        }
        if (!is_plain && written)
            written[i] = (span){start, (size_t)(to - start)};
    }
    return to;
}

ROW_LOOP uint8_t *field_writer_write(const field_writer *writer, const pairing *rows, uint8_t *to,
                                     span *written)
{
    if (!written && !writer->has_escapes && !writer->has_fallbacks)
        return WITH_CONSTANT(writer->step_count, write_steps, writer, rows, to, NULL, NULL, true);
    return WITH_CONSTANT(writer->step_count, write_steps, writer, rows, to, NULL, written, false);
}

ROW_LOOP uint8_t *field_writer_try(const field_writer *writer, const pairing *rows, uint8_t *to,
                                   size_t room_bytes)
{
    /* What a row's short values and tails can add after the last check. */
    size_t margin = writer->step_count * (SLACK_BYTES + sizeof writer->steps->tail);
    if (room_bytes < margin || writer->has_escapes)
        return NULL;
    const uint8_t *limit = to + (room_bytes - margin);
    if (!limit) /* so that the loops need not ask */
        __builtin_unreachable();
    if (!writer->has_fallbacks)
        return WITH_CONSTANT(writer->step_count, write_steps, writer, rows, to, limit, NULL, true);
    return WITH_CONSTANT(writer->step_count, write_steps, writer, rows, to, limit, NULL, false);
}

bool field_writer_can_borrow(const field_writer *writer)
{
    return writer->step_count == 1 && !writer->steps[0].tail_size && !writer->has_escapes;
}

void field_writer_borrow(const field_writer *writer, const pairing *rows, span *borrowed)
{
    step_source from = source_of(&writer->steps[0], rows);
    for (size_t i = 0, count = rows->count; i < count; i++)
        borrowed[i] = value_at(&from, i, from.fallbacks);
}

void field_writer_find_nulls(const field_writer *writer, const pairing *rows, bool *nulls)
{
    memset(nulls, writer->has_null_part, rows->count);
    for (const writer_step *step = writer->steps; step < writer->steps + writer->step_count; step++) {
        step_source from = source_of(step, rows);
        for (size_t i = 0; step->is_key_part && i < rows->count; i++)
            nulls[i] |= value_at(&from, i, from.fallbacks).size == 0;
    }
}
