#include "format/text/survey.h"

#include "format/text/scanner.h"

enum { GUESS_BYTES = 16 * 1024, GUESSES = 16, ROWS_TO_TRY = 4, LOOKAHEAD_BYTES = 2048 };

typedef struct {
    const reader_settings *settings;
    const input_file *file;
    buffer **text;
} surveyor;

static bool read_text(const surveyor *self, uint64_t offset, size_t size, bool *more)
{
    const reader_settings *given = self->settings;
    long_row_permit_take(given->made->permit, size);
    *more = offset + size < self->file->stored.size;
    return given->files->read(given->files, &self->file->stored, offset, size, self->text, given->why);
}

static bool starts_good_rows(const table_format *table, const input_file *file, span text, uint32_t at,
                             bool more)
{
    uint32_t width = input_file_width(file, table->columns);
    for (int tried = 0; tried < ROWS_TO_TRY && at < text.size; tried++) {
        row_extent row = row_scan(&table->dialect, text, at, more, NULL, 0);
        if (row.form == ROW_UNFINISHED)
            return tried > 0;
        if (row.form > ROW_IRREGULAR || row.fields < width || row.fields > size_max(file->most_fields, width))
            return false;
        at = row.next;
    }
    return true;
}

/* The first line from `*start` on that good rows follow, or else the first line. */
static bool guess_start(const surveyor *self, uint64_t *start)
{
    const table_format *table = self->settings->table;
    const dialect plain = {.separator = table->dialect.separator,
                           .quoting = QUOTING_NONE,
                           .escape = dialect_escapes_everywhere(&table->dialect) ? table->dialect.escape : 0};
    uint64_t offset = *start - 1;
    bool more;
    if (!read_text(self, offset, GUESS_BYTES, &more))
        return false;
    span text = buffer_span(*self->text);
    *start = NO_OFFSET;
    uint32_t at = 0;
    for (int guess = 0; guess < GUESSES && at < text.size; guess++) {
        row_extent line = row_scan(&plain, text, at, more, NULL, 0);
        if (line.form == ROW_UNFINISHED)
            break;
        at = line.next;
        bool is_good =
            table->dialect.quoting != QUOTING_RFC || starts_good_rows(table, self->file, text, at, more);
        if (is_good || guess == 0)
            *start = offset + at;
        if (is_good)
            break;
    }
    return true;
}

/* Moves reply->end past the rows that start in the next `wanted` bytes. */
static bool pass_rows(const surveyor *self, size_t wanted, survey *reply)
{
    size_t limit = self->settings->row_limit_bytes + 2;
    for (size_t beyond = LOOKAHEAD_BYTES;; beyond = size_min(beyond * 8, limit)) {
        bool more;
        if (!read_text(self, reply->end, wanted + beyond, &more))
            return false;
        size_t cut = scanner_cut(&self->settings->table->dialect, buffer_span(*self->text), wanted, more);
        if (!cut && beyond < limit)
            continue;
        reply->lines += scanner_count_lines((span){buffer_span(*self->text).data, cut});
        /* The mapper will stop at a row that is over the limit, and name it. */
        reply->end = cut ? reply->end + cut : self->file->stored.size;
        return true;
    }
}

bool survey_text(const reader_settings *settings, const input_file *file, buffer **text, survey *range)
{
    const surveyor self = {settings, file, text};
    if (!range->is_exact && range->start && !guess_start(&self, &range->start))
        return false;
    uint64_t end = size_min(range->end, file->stored.size);
    size_t most = settings->read_bytes - LOOKAHEAD_BYTES;
    range->lines = 0;
    for (range->end = range->start; range->end < end;)
        if (*settings->cancelled || !pass_rows(&self, size_min(end - range->end, most), range))
            return false;
    return true;
}
