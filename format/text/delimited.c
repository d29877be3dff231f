#include "format/text/delimited.h"

/* For any row that is not plainly good. False if it ends the reading. */
static bool judge(text_reader *self, size_t index, bool *is_good)
{
    const dialect *format = self->good.format;
    row_extent row;
    *is_good = false;
    if (!text_reader_row(self, index, &row))
        return false;
    if (row.form == ROW_COMMENT)
        return true;
    if (row_is_blank(format, text_reader_span(self, &row))) {
        self->settings.counts->skipped++;
        return true;
    }
    if (row.form > ROW_UNFINISHED || row.fields == SCANNER_ROW_FIELDS)
        row = row_scan(format, self->text, row.start, self->more, NULL, 0);
    *is_good = row_check(format, &self->width, self->text, &row,
                         self->scanned->ends + self->scanned->first[index], self->settings.why);
    return *is_good || text_reader_reject(self, &row);
}

/* Nearly every group of a table is all plain rows, which takes far less to see than to judge them one by one.
 */
ROW_LOOP static bool take_plain_rows(const scanned_rows *rows, const text_reader *input, size_t limit,
                                     good_rows *good)
{
    size_t count = rows->count;
    uint32_t columns = input->width.columns, doubt = 0;
    if (!rows->all_regular || rows->start[count] - rows->start[0] > limit)
        return false;
    for (size_t i = 0; i < count; i++) {
        doubt |= (rows->first[i + 1] - rows->first[i]) ^ columns;
        good->start[i] = rows->start[i];
        good->first[i] = rows->first[i];
        good->fields[i] = columns;
    }
    /* A row that starts with a space or a separator may be blank. */
    const uint8_t *text = input->text.data, separator = good->format->separator;
    for (size_t i = 0; i < count; i++)
        if (UNLIKELY(text[rows->start[i]] <= ' ' || text[rows->start[i]] == separator))
            return false;
    memset(good->irregular, false, count);
    good->count = count;
    good->any_irregular = false;
    return !doubt;
}

static bool pick_rows(text_reader *self)
{
    const scanned_rows *rows = self->scanned;
    good_rows *good = &self->good;
    const uint8_t *text = self->text.data, separator = good->format->separator;
    uint32_t columns = self->width.columns, limit = (uint32_t)self->settings.row_limit_bytes;
    if (take_plain_rows(rows, self, limit, good))
        return true;
    size_t count = 0;
    good->any_irregular = false;
    for (size_t i = 0, scanned = rows->count; i < scanned; i++) {
        uint32_t start = rows->start[i], size = rows->end[i] - start,
                 fields = rows->first[i + 1] - rows->first[i];
        bool is_good = (rows->form[i] == ROW_REGULAR) & (size - 1 < limit) & (fields == columns) &
                       (text[start] != ' ') & (text[start] != separator);
        good->irregular[count] = false;
        if (UNLIKELY(!is_good)) {
            if (!judge(self, i, &is_good))
                return false;
            good->irregular[count] = rows->form[i] != ROW_REGULAR || fields < columns;
            good->any_irregular |= is_good && good->irregular[count];
        }
        good->start[count] = start;
        good->first[count] = rows->first[i];
        good->fields[count] = fields;
        count += is_good;
    }
    good->count = count;
    return true;
}

row_reader *delimited_reader_new(const reader_settings *settings)
{
    return &text_reader_new(settings, pick_rows)->base;
}
