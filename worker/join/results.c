#include "worker/join/results.h"

#include <assert.h>

/* The most that is made for one group, so that it stays in cache. */
#define MADE_BYTES (64 * KIB)

/* How many of the sizes fit in `room`; at least one. */
static size_t count_that_fit(const size_t *sizes, size_t count, size_t room, size_t *total)
{
    size_t fitting = 1;
    for (*total = sizes[0]; fitting < count && *total + sizes[fitting] <= room; fitting++)
        *total += sizes[fitting];
    return fitting;
}

static bool is_last(const result_maker *self)
{
    return self->join + 1 == self->context->plan->join_count;
}

static size_t longest_row(const stage_context *context)
{
    return context->plan->row_limit_bytes + output_line_end(&context->plan->output.format).size;
}

static bool check_row_sizes(stage_context *context, const size_t *sizes, size_t count, size_t *total)
{
    size_t limit = longest_row(context), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += sizes[i];
    for (size_t i = 0; sum > limit && i < count; i++)
        if (sizes[i] > limit)
            return stage_fail_long_row(context, "a joined row");
    *total = sum;
    return true;
}

static void append_rows(const field_writer *row, const pairing *rows, size_t size, buffer *frame)
{
    uint8_t *end = field_writer_write(row, rows, frame->data + frame->size, NULL);
    frame->size += size;
    assert(end == frame->data + frame->size);
    (void)end;
}

/* The usual way out: rows are written once, in the frame that is stored. */
static bool write_in_place(result_maker *self, const field_writer *row, const pairing *rows,
                           const size_t *sizes, size_t left)
{
    for (size_t at = 0; at < rows->count && !self->context->muted;) {
        buffer *frame = self->out.frame(self->out.stage, sizes[at]);
        if (!frame)
            return false;
        size_t room = frame->capacity - frame->size, size = left, count = rows->count - at;
        if (size > room)
            count = count_that_fit(sizes + at, count, room, &size);
        pairing part = pairing_part(rows, at, count);
        append_rows(row, &part, size, frame);
        left -= size;
        at += count;
    }
    return true;
}

static bool pass_on(result_maker *self, const shape_writer *writer, const pairing *rows)
{
    group *results = &self->records;
    if (!is_last(self) && !self->context->plan->keys.match_null)
        field_writer_find_nulls(&writer->fields[0], rows, results->null);
    else
        memset(results->null, false, results->count);
    return self->out.take(self->out.stage, results);
}

/* Each join of a chain would otherwise hold its own copy of one very long key. */
static bool share_long_key(result_maker *self, const pairing *row)
{
    stage_context *context = self->context;
    selection left = row->sides[SIDE_LEFT];
    span *key = group_field(&self->records, 0);
    if (left.records && span_equal(*key, group_field(left.records, 0)[left.picks[0]])) {
        *key = group_field(left.records, 0)[left.picks[0]];
        arena_free(&self->made);
        return true;
    }
    context->long_key_bytes += key->size;
    return context->long_key_bytes <= 4 * (size_t)context->plan->row_limit_bytes ||
           stage_fail_long_row(context, "a joined row with its keys");
}

/* `sizes` is what each result needs for fields that cannot be borrowed. */
static bool make_records(result_maker *self, const shape_writer *writer, const pairing *rows,
                         const size_t *sizes)
{
    stage_context *context = self->context;
    group *results = &self->records;
    for (size_t at = 0, size, earlier_key_bytes = context->long_key_bytes; at < rows->count;) {
        group_prepare(results, writer->field_count);
        results->count =
            count_that_fit(sizes + at, size_min(rows->count - at, results->capacity), MADE_BYTES, &size);
        if (size > 8 * (size_t)context->plan->row_limit_bytes)
            return stage_fail_long_row(context, "a joined row");
        pairing part = pairing_part(rows, at, results->count);
        at += results->count;
        arena_clear(&self->made);
        uint8_t *to = arena_room(&self->made, size);
        for (size_t field = 0; field < writer->field_count; field++) {
            if (field_writer_can_borrow(&writer->fields[field]))
                field_writer_borrow(&writer->fields[field], &part, group_field(results, field));
            else
                to = field_writer_write(&writer->fields[field], &part, to, group_field(results, field));
        }
        span key = group_field(results, 0)[0];
        bool has_long_key = size > MADE_BYTES && to == key.data + key.size && !is_last(self);
        bool ok = (!has_long_key || share_long_key(self, &part)) && pass_on(self, writer, &part);
        context->long_key_bytes = earlier_key_bytes;
        if (size > MADE_BYTES)
            arena_free(&self->made);
        if (!ok)
            return false;
    }
    return true;
}

static uint8_t *write_ranked_keys(const ranking *ranks, const pairing *rows, uint8_t *to, span *keys)
{
    selection builds = rows->sides[ranks->build], probes = rows->sides[side_other(ranks->build)];
    const span *ranked = group_field(builds.records, ranks->position_fields[ranks->build]);
    const span *positions = group_field(probes.records, ranks->position_fields[side_other(ranks->build)]);
    size_t size = RANKED_KEY_BYTES - (ranks->has_ties ? 0 : RANK_BYTES);
    for (size_t i = 0, count = rows->count; i < count; i++, to += RANKED_KEY_BYTES) {
        const uint8_t *both = ranked[builds.picks[i]].data;
        memcpy(to, both, RANK_BYTES);
        memcpy(to + RANK_BYTES, positions[probes.picks[i]].data, POSITION_BYTES);
        memcpy(to + RANK_BYTES + POSITION_BYTES, both + RANK_BYTES, RANK_BYTES);
        keys[i] = (span){to, size};
    }
    return to;
}

/* `sizes` are the rows'. */
static bool make_ranked_records(result_maker *self, const field_writer *row, const pairing *rows,
                                const size_t *sizes)
{
    group *results = &self->records;
    for (size_t at = 0, size; at < rows->count;) {
        group_prepare(results, RESULT_FIELDS);
        size_t count = results->count =
            count_that_fit(sizes + at, size_min(rows->count - at, results->capacity), MADE_BYTES, &size);
        pairing part = pairing_part(rows, at, count);
        arena_clear(&self->made);
        uint8_t *to =
            write_ranked_keys(self->ranks, &part, arena_room(&self->made, size + count * RANKED_KEY_BYTES),
                              group_field(results, FIELD_SORT_KEY));
        field_writer_write(row, &part, to, NULL);
        span *texts = group_field(results, FIELD_ROW);
        for (size_t i = 0; i < count; i++, to += sizes[at++])
            texts[i] = (span){to, sizes[at]};
        memset(results->null, false, count);
        bool ok = self->out.take(self->out.stage, results);
        if (size > MADE_BYTES)
            arena_free(&self->made);
        if (!ok)
            return false;
    }
    return true;
}

/* Most groups fit in the open frame, and then no row needs measuring. False if this one may not. */
static bool write_unmeasured(result_maker *self, const field_writer *row, const pairing *rows, buffer *frame)
{
    size_t room = size_min(frame->capacity - frame->size, longest_row(self->context));
    uint8_t *start = frame->data + frame->size;
    uint8_t *end = self->recent_bytes < room ? field_writer_try(row, rows, start, room) : NULL;
    if (!end)
        return false;
    frame->size += self->recent_bytes = (size_t)(end - start);
    self->context->rows_out += self->context->plan->output.ordered ? 0 : rows->count;
    return true;
}

static bool give(result_maker *self, const shape_writer *writer, const pairing *rows)
{
    stage_context *context = self->context;
    if (!rows->count || !writer->field_count)
        return true;
    if (stage_is_cancelled(context))
        return false;
    context->counts.joins[self->join].rows_out += rows->count;
    if (is_last(self) && self->out.frame && !context->muted) {
        buffer *frame = self->out.frame(self->out.stage, 0);
        if (!frame || write_unmeasured(self, &writer->fields[FIELD_ROW], rows, frame))
            return frame;
    }
    size_t sizes[GROUP_ROWS] = {0}, unmeasured = writer->field_count;
    if (is_last(self)) {
        size_t total = 0;
        field_writer_measure(&writer->fields[--unmeasured], rows, sizes);
        if (!check_row_sizes(context, sizes, rows->count, &total))
            return false;
        context->rows_out += context->plan->output.ordered ? 0 : rows->count;
        self->recent_bytes = total;
        if (self->out.frame)
            return write_in_place(self, &writer->fields[FIELD_ROW], rows, sizes, total);
        if (self->ranks->is_on)
            return make_ranked_records(self, &writer->fields[FIELD_ROW], rows, sizes);
    }
    for (size_t field = 0; field < unmeasured; field++)
        if (!field_writer_can_borrow(&writer->fields[field]))
            field_writer_measure(&writer->fields[field], rows, sizes);
    return make_records(self, writer, rows, sizes);
}

bool results_give(result_maker *self, const shape_writer *writer, const pairing *rows)
{
    if (!self->context->plan->diff.is_on || !rows->sides[SIDE_LEFT].records ||
        !rows->sides[SIDE_RIGHT].records)
        return give(self, writer, rows);
    for (size_t at = 0; at < rows->count;) {
        pairing rest = pairing_part(rows, at, rows->count - at), changed;
        at += differ_find(&self->changes, self->context, &rest, &changed);
        if (!give(self, writer, &changed))
            return false;
    }
    return true;
}

void results_free(result_maker *self)
{
    differ_free(&self->changes);
    group_free(&self->records);
    arena_free(&self->made);
}
