#include "worker/join/ranked_pairs.h"

/* The most that is made at a time, so that it stays in cache. */
#define MADE_BYTES (64 * KIB)

static uint8_t *write_keys(const ranking *ranks, const pairing *rows, uint8_t *to, span *keys)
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

/* `sizes` are the rows'. It halves them until they are few enough. */
static bool give(joiner *self, const pairing *rows, const size_t *sizes)
{
    result_maker *maker = &self->results;
    group *results = &maker->records;
    const job *plan = self->context->plan;
    size_t count = rows->count, size = 0;
    for (size_t i = 0; i < count; i++)
        size += sizes[i];
    bool is_too_long = size > plan->row_limit_bytes + output_line_end(&plan->output.format).size;
    group_prepare(results, RESULT_FIELDS);
    if (count > 1 && (is_too_long || size > MADE_BYTES || count > results->capacity)) {
        pairing first = pairing_part(rows, 0, count / 2),
                rest = pairing_part(rows, count / 2, count - count / 2);
        return give(self, &first, sizes) && give(self, &rest, sizes + count / 2);
    }
    if (is_too_long)
        return stage_fail_long_row(self->context, "a joined row");
    arena_clear(&maker->made);
    uint8_t *to =
        write_keys(&self->shared->ranks, rows, arena_room(&maker->made, size + count * RANKED_KEY_BYTES),
                   group_field(results, FIELD_SORT_KEY));
    field_writer_write(&self->shared->pair.fields[FIELD_ROW], rows, to, NULL);
    span *texts = group_field(results, FIELD_ROW);
    for (size_t i = 0; i < count; to += sizes[i++])
        texts[i] = (span){to, sizes[i]};
    memset(results->null, false, results->count = count);
    bool ok = maker->out.take(maker->out.stage, results);
    if (size > MADE_BYTES)
        arena_free(&maker->made);
    return ok;
}

bool ranked_pairs_give(joiner *self, const pairing *rows)
{
    size_t sizes[GROUP_ROWS] = {0};
    joiner_counts(self)->rows_out += rows->count;
    field_writer_measure(&self->shared->pair.fields[FIELD_ROW], rows, sizes);
    return !stage_is_cancelled(self->context) && give(self, rows, sizes);
}
