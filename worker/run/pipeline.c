#include "worker/run/pipeline.h"

#include "worker/join/probe.h"
#include "worker/sort/sorter.h"

/* The most that is made for one group, so that it stays in cache. */
#define MADE_BYTES (64 * KIB)

void group_split_nulls(const group *records, uint16_t *picks, selection *nulls, selection *others)
{
    *others = group_all(records);
    *nulls = selection_part(*others, 0, 0);
    if (!memchr(records->null, true, records->count))
        return;
    size_t front = 0, back = records->count;
    for (size_t i = 0; i < records->count; i++)
        picks[records->null[i] ? --back : front++] = (uint16_t)i;
    *others = (selection){records, picks, front};
    *nulls = (selection){records, picks + front, records->count - front};
}

static bool route_records(lane *self, size_t join, side which, selection records)
{
    job_run *run = self->run;
    size_t partition_count = run->plan->joins[join].partitions;
    router *out = &self->stages[join].route;
    if (!records.count)
        return true;
    if (!out->to.own)
        router_open(self, out,
                    (route){run->joins[join].sides[which], partition_count, false, (uint32_t)join, which,
                            run->loaded});
    /* Null keys would all go to one partition. Any will do, so long as every epoch picks the same. */
    uint64_t scattered = self->out.unit * HASH_MIXER;
    uint16_t partitions[GROUP_ROWS];
    const group *all = records.records;
    for (size_t i = 0; i < all->count; i++)
        partitions[i] = (uint16_t)hash_partition(all->null[i] ? scattered : all->hash[i], partition_count);
    return router_add(self, out, records, partitions);
}

static bool probe_or_route(lane *self, size_t join, side which, selection records)
{
    const replica *copies = &self->run->joins[join].copies;
    probing with = {join, side_other(which), copies->tables, copies->partitions, false};
    if (copies->is_whole)
        return probe_records(self, &with, records);
    if (copies->is_empty)
        return route_records(self, join, which, records);
    uint16_t here[GROUP_ROWS], away[GROUP_ROWS];
    size_t here_count = 0, away_count = 0;
    for (size_t i = 0; i < records.count; i++) {
        uint16_t row = here[here_count] = away[away_count] = records.picks[i];
        bool is_here =
            copies->parts[hash_partition(records.records->hash[row], copies->partitions)].is_replicated;
        here_count += is_here;
        away_count += !is_here;
    }
    return probe_records(self, &with, (selection){records.records, here, here_count}) &&
           route_records(self, join, which, (selection){records.records, away, away_count});
}

bool pipeline_enter(lane *self, size_t join, side which, group *records)
{
    const job *plan = self->run->plan;
    if (run_is_cancelled(self->run))
        return false;
    group_hash(records, plan->seed);
    bool is_build = which == plan->joins[join].build;
    /* The later joins are not ready for what a build side's nulls make, so those wait for the tail. */
    if (is_build && probe_keeps_unmatched(plan, join, which))
        return route_records(self, join, which, group_all(records));
    uint16_t picks[GROUP_ROWS];
    selection nulls, others;
    group_split_nulls(records, picks, &nulls, &others);
    return probe_nulls(self, join, which, nulls) &&
           (is_build ? route_records(self, join, which, others) : probe_or_route(self, join, which, others));
}

/* How many of the sizes fit in `room`; at least one. */
static size_t count_that_fit(const size_t *sizes, size_t count, size_t room, size_t *total)
{
    size_t fitting = 1;
    for (*total = sizes[0]; fitting < count && *total + sizes[fitting] <= room; fitting++)
        *total += sizes[fitting];
    return fitting;
}

static size_t line_end_bytes(const output_plan *output)
{
    return output->crlf ? 2 : 1;
}

static bool check_row_sizes(lane *self, const size_t *sizes, size_t count, size_t *total)
{
    size_t limit = self->run->plan->row_limit_bytes + line_end_bytes(&self->run->plan->output), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += sizes[i];
    for (size_t i = 0; sum > limit && i < count; i++)
        if (sizes[i] > limit)
            return lane_fail_long_row(self, "a joined row");
    *total = sum;
    return true;
}

/* The usual way out: rows are written once, in the frame that the collector gets. */
static bool write_in_place(lane *self, const field_writer *row, const pairing *rows, const size_t *sizes,
                           size_t left)
{
    for (size_t at = 0; at < rows->count && !self->out.muted;) {
        buffer *frame = outlet_frame(self, STREAM_ROWS, sizes[at]);
        if (!frame)
            return false;
        size_t room = frame->capacity - frame->size, size = left, count = rows->count - at;
        if (size > room)
            count = count_that_fit(sizes + at, count, room, &size);
        pairing part = pairing_part(rows, at, count);
        field_writer_write(row, &part, frame->data + frame->size, NULL);
        frame->size += size;
        left -= size;
        at += count;
    }
    return true;
}

static bool has_row_rules(const output_plan *output)
{
    return output->format.quoting == QUOTING_NONE || output->quote_empty_row;
}

/* These rules are applied to whole rows, so that a value which is never written cannot fail the job. */
static bool apply_row_rules(lane *self, span *rows, size_t count)
{
    const output_plan *output = &self->run->plan->output;
    for (size_t i = 0; i < count; i++) {
        span row = {rows[i].data, rows[i].size - size_min(line_end_bytes(output), rows[i].size)};
        if (output->format.quoting != QUOTING_NONE) {
            if (!row.size)
                rows[i] = bytes_span(&self->run->empty_row);
            continue;
        }
        uint32_t breaks = 0;
        for (size_t at = 0; at < row.size; at++)
            breaks += (uint32_t)((row.data[at] == output->format.separator) | (row.data[at] == '\n') |
                                 (row.data[at] == '\r'));
        if (breaks >= size_max(output->columns, 1))
            return fail(
                &self->why, STATUS_INPUT,
                "--out-quote none cannot write a value that holds the separator or a line break, as in "
                "the row \"%s\"; try another --out-delimiter",
                show(row).text);
    }
    return true;
}

static bool pass_on(lane *self, size_t join, const row_writer *writer, const pairing *rows, group *results)
{
    const job *plan = self->run->plan;
    bool has_next = join + 1 < plan->join_count;
    if (has_next && !plan->keys.match_null)
        field_writer_find_nulls(&writer->fields[0], rows, results->null);
    else
        memset(results->null, false, results->count);
    if (has_next)
        return pipeline_enter(self, join + 1, SIDE_LEFT, results);
    if (has_row_rules(&plan->output) && !apply_row_rules(self, group_field(results, 1), results->count))
        return false;
    return plan->output.ordered ? sorter_keep(self, results)
                                : outlet_write(self, STREAM_ROWS, group_all(results), 1, false);
}

/* Each join of a chain would otherwise hold its own copy of one very long key. */
static bool share_long_key(lane *self, size_t join, const pairing *row)
{
    stage *next = &self->stages[join + 1];
    selection left = row->sides[SIDE_LEFT];
    span *key = group_field(&next->input, 0);
    if (left.records && span_equal(*key, group_field(left.records, 0)[left.picks[0]])) {
        *key = group_field(left.records, 0)[left.picks[0]];
        arena_free(&next->made);
        return true;
    }
    size_t made_bytes = next->long_key_bytes = key->size;
    for (size_t i = 1; i <= join; i++)
        made_bytes += self->stages[i].long_key_bytes;
    return made_bytes <= 4 * (size_t)self->run->plan->row_limit_bytes ||
           lane_fail_long_row(self, "a joined row with its keys");
}

/* Makes records of the results. `sizes` is what each needs for fields that cannot be borrowed. */
static bool make_records(lane *self, size_t join, const row_writer *writer, const pairing *rows,
                         const size_t *sizes)
{
    stage *next = &self->stages[join + 1];
    group *results = &next->input;
    for (size_t at = 0, size; at < rows->count;) {
        group_prepare(results, writer->field_count);
        results->count =
            count_that_fit(sizes + at, size_min(rows->count - at, results->capacity), MADE_BYTES, &size);
        if (size > 8 * (size_t)self->run->plan->row_limit_bytes)
            return lane_fail_long_row(self, "a joined row");
        pairing part = pairing_part(rows, at, results->count);
        at += results->count;
        arena_clear(&next->made);
        uint8_t *to = arena_room(self, &next->made, size);
        for (size_t field = 0; field < writer->field_count; field++) {
            if (field_writer_can_borrow(&writer->fields[field]))
                field_writer_borrow(&writer->fields[field], &part, group_field(results, field));
            else
                to = field_writer_write(&writer->fields[field], &part, to, group_field(results, field));
        }
        span key = group_field(results, 0)[0];
        bool has_long_key =
            size > MADE_BYTES && to == key.data + key.size && join + 1 < self->run->plan->join_count;
        bool ok = (!has_long_key || share_long_key(self, join, &part)) &&
                  pass_on(self, join, writer, &part, results);
        next->long_key_bytes = 0;
        if (size > MADE_BYTES)
            arena_free(&next->made);
        if (!ok)
            return false;
    }
    return true;
}

bool pipeline_give(lane *self, size_t join, const row_writer *writer, const pairing *rows)
{
    if (!rows->count || !writer->field_count)
        return true;
    if (run_is_cancelled(self->run))
        return false;
    const job *plan = self->run->plan;
    self->counts.joins[join].rows_out += rows->count;
    size_t sizes[GROUP_ROWS] = {0}, unmeasured = writer->field_count;
    if (join + 1 == plan->join_count) {
        size_t total = 0;
        field_writer_measure(&writer->fields[--unmeasured], rows, sizes);
        if (!check_row_sizes(self, sizes, rows->count, &total))
            return false;
        self->out.rows_out += plan->output.ordered ? 0 : rows->count;
        if (!plan->output.ordered && !has_row_rules(&plan->output))
            return write_in_place(self, &writer->fields[1], rows, sizes, total);
    }
    for (size_t field = 0; field < unmeasured; field++)
        if (!field_writer_can_borrow(&writer->fields[field]))
            field_writer_measure(&writer->fields[field], rows, sizes);
    return make_records(self, join, writer, rows, sizes);
}
