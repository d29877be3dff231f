#include "format/text/survey.h"

#include "format/text/scanner.h"

enum { GUESS_BYTES = 16 * 1024, GUESSES = 16, ROWS_TO_TRY = 4, LOOKAHEAD_BYTES = 2048, LEAP_BYTES = 8192 };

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
        if (reply->lines != UNCOUNTED)
            reply->lines += scanner_count_lines((span){buffer_span(*self->text).data, cut});
        /* The mapper will stop at a row that is over the limit, and name it. */
        reply->end = cut ? reply->end + cut : self->file->stored.size;
        return true;
    }
}

/* A row that starts in `text` whatever came before it, or 0. A line starts either a row or inside quotes, and
 * if both readings come to the same row's start, it is one. Text without quotes never settles that. */
static uint32_t certain_row_start(const dialect *format, buffer *text)
{
    uint8_t *feed = memchr(text->data, '\n', text->size);
    if (!feed || format->escape || (format->comment_size && format->quoting == QUOTING_RFC))
        return 0;
    uint32_t outside = (uint32_t)(feed + 1 - text->data), inside = outside - 1;
    if (format->quoting != QUOTING_RFC)
        return outside;
    *feed = format->quote;
    while (inside != outside) {
        uint32_t *behind = inside < outside ? &inside : &outside;
        if (*behind == text->size)
            return 0;
        row_extent row = row_scan(format, buffer_span(text), *behind, true, NULL, 0);
        if (row.form == ROW_UNFINISHED)
            return 0;
        *behind = row.next;
    }
    return outside;
}

/* Moves reply->end to a row shortly before `end`, if the text there is enough to find one. */
static bool leap(const surveyor *self, uint64_t end, survey *reply)
{
    bool more;
    if (reply->end >= end || end - reply->end < 2 * LEAP_BYTES)
        return true;
    if (!read_text(self, end - LEAP_BYTES, LEAP_BYTES, &more))
        return false;
    uint32_t start = certain_row_start(&self->settings->table->dialect, *self->text);
    reply->end = start ? end - LEAP_BYTES + start : reply->end;
    return true;
}

bool survey_text(const reader_settings *settings, const input_file *file, buffer **text, survey *range)
{
    const surveyor self = {settings, file, text};
    if (!range->is_exact && range->start && !guess_start(&self, &range->start))
        return false;
    uint64_t end = size_min(range->end, file->stored.size);
    size_t most = settings->read_bytes - LOOKAHEAD_BYTES;
    range->lines = survey_counts_lines(settings, file) ? 0 : UNCOUNTED;
    range->end = range->start;
    if (range->lines == UNCOUNTED && !leap(&self, end, range))
        return false;
    while (range->end < end)
        if (*settings->cancelled || !pass_rows(&self, size_min(end - range->end, most), range))
            return false;
    return true;
}

bool survey_add_lines(const reader_settings *settings, const input_file *file, uint64_t start, uint64_t end,
                      uint64_t *line)
{
    buffer *text = NULL;
    for (bool after_return = false; start < end; start += text->size) {
        if (*settings->cancelled ||
            !settings->files->read(settings->files, &file->stored, start,
                                   size_min(end - start, settings->read_bytes), &text, settings->why))
            break;
        *line += scanner_count_lines(buffer_span(text)) - (after_return && text->data[0] == '\n');
        after_return = text->data[text->size - 1] == '\r';
    }
    buffer_release(text);
    return start >= end;
}
