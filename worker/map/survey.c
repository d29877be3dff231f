#include "worker/map/survey.h"

enum { GUESS_BYTES = 16 * 1024, GUESSES = 16, ROWS_TO_TRY = 4, LOOKAHEAD_BYTES = 2048 };

static bool read_text(lane *self, const chunk_file *file, uint64_t offset, size_t size, bool *more)
{
    lane_will_hold(self, size);
    *more = offset + size < file->size;
    return shared_file_read(&self->file, self->run->settings, file, offset, size, &self->text, &self->why);
}

static bool starts_good_rows(const table_plan *table, const chunk_file *file, span text, uint32_t at,
                             bool more)
{
    for (int tried = 0; tried < ROWS_TO_TRY && at < text.size; tried++) {
        row_extent row = row_scan(&table->format, text, at, more, NULL, 0);
        if (row.form == ROW_UNFINISHED)
            return tried > 0;
        if (row.form != ROW_REGULAR || row.fields < table->columns ||
            row.fields > size_max(file->most_fields, table->columns))
            return false;
        at = row.next;
    }
    return true;
}

/* The first line from `*start` on that good rows follow, or else the first line. */
static bool guess_start(lane *self, const table_plan *table, const chunk_file *file, uint64_t *start)
{
    const dialect plain = {.separator = table->format.separator, .quoting = QUOTING_NONE};
    uint64_t offset = *start - 1;
    bool more;
    if (!read_text(self, file, offset, GUESS_BYTES, &more))
        return false;
    span text = buffer_span(self->text);
    *start = NO_OFFSET;
    uint32_t at = 0;
    for (int guess = 0; guess < GUESSES && at < text.size; guess++) {
        row_extent line = row_scan(&plain, text, at, more, NULL, 0);
        if (line.form == ROW_UNFINISHED)
            break;
        at = line.next;
        bool is_good = table->format.quoting != QUOTING_RFC || starts_good_rows(table, file, text, at, more);
        if (is_good || guess == 0)
            *start = offset + at;
        if (is_good)
            break;
    }
    return true;
}

/* Moves reply->end past the rows that start in the next `wanted` bytes. */
static bool pass_rows(lane *self, const dialect *format, const chunk_file *file, size_t wanted,
                      message *reply)
{
    size_t limit = self->run->plan->row_limit_bytes + 2;
    for (size_t beyond = LOOKAHEAD_BYTES;; beyond = size_min(beyond * 8, limit)) {
        bool more;
        if (!read_text(self, file, reply->end, wanted + beyond, &more))
            return false;
        size_t cut = scanner_cut(format, buffer_span(self->text), wanted, more);
        if (!cut && beyond < limit)
            continue;
        reply->line += scanner_count_lines((span){self->text->data, cut});
        /* The mapper will stop at a row that is over the limit, and name it. */
        reply->end = cut ? reply->end + cut : file->size;
        return true;
    }
}

bool survey_range(lane *self, const message *request)
{
    const job *plan = self->run->plan;
    const table_plan *table = &plan->tables[phase_table(plan, self->run->step)];
    message reply = {.kind = MESSAGE_SURVEYED, .unit = request->unit, .start = request->start};
    if (!request->exact && request->start && !guess_start(self, table, &request->file, &reply.start))
        return false;
    uint64_t end = size_min(request->end, request->file.size);
    size_t most = range_piece_bytes(self) - LOOKAHEAD_BYTES;
    for (reply.end = reply.start; reply.end < end;)
        if (run_is_cancelled(self->run) ||
            !pass_rows(self, &table->format, &request->file, size_min(end - reply.end, most), &reply))
            return false;
    return post_send(self->run->office, TO_MASTER, reply);
}
