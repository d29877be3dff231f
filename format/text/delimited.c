#include "format/text/delimited.h"

/* How a row starts that may be something other than data. */
typedef struct {
    uint64_t name, name_mask, quoted_name, quoted_mask; /* the header's first */
    uint8_t separator;
} odd_starts;

static odd_starts odd_starts_of(const text_reader *self)
{
    const header_mark *header = &self->file->text.header;
    const dialect *format = self->good.format;
    if (!header->fields)
        return (odd_starts){.name = 1, .quoted_name = 1, .separator = format->separator};
    size_t size = size_min(header->name_size, MARKED_NAME_BYTES);
    uint64_t mask = (1ULL << 8 * size) - 1, name = header->name_start & mask;
    if (!size) /* unquoted, it starts with the separator */
        return (odd_starts){1, 0, 0x101ULL * format->quote, 0xffff, format->separator};
    return (odd_starts){name, mask, name << 8 | format->quote, mask << 8 | 0xff, format->separator};
}

/* Not 0 if it may be blank, or the header again, or have a byte-order mark. Whole words suit vectors. */
ALWAYS_INLINE uint64_t starts_oddly(const odd_starts *odd, uint64_t start)
{
    enum { MARK_WORD = 0xbfbbef };
    return -(uint64_t)((start & 0xff) == ' ') | -(uint64_t)((start & 0xff) == odd->separator) |
           -(uint64_t)((start & 0xffffff) == MARK_WORD) | -(uint64_t)((start & odd->name_mask) == odd->name) |
           -(uint64_t)((start & odd->quoted_mask) == odd->quoted_name);
}

static bool reject(text_reader *self, row_extent *row, bool needs_backslash)
{
    row_setting setting = text_reader_setting(self, row);
    if (needs_backslash) {
        fail(self->settings.why, STATUS_INPUT,
             "text follows a closing quote, and a backslash is before that quote");
        dialect escaped = *self->good.format;
        escaped.escape = '\\';
        if (row_scan(&escaped, self->text, row->start, false, NULL, 0).next != row->next)
            row->form = ROW_QUOTED_LINE_BREAK;
    }
    advice_add(&setting, self->text, row, self->settings.why);
    return text_reader_reject(self, row);
}

static bool is_furniture(text_reader *self, const row_extent *row, const uint32_t *ends)
{
    const dialect *format = self->good.format;
    span line = text_reader_span(self, row);
    return row_is_blank(format, line) ||
           furniture_is_header(&self->file->text.header, format, self->text.data, row->start, ends,
                               row->fields) ||
           (furniture_is_count(line) && text_reader_setting(self, row).is_last);
}

/* For any row that is not plainly good. It may move `start` past a mark. False if it ends the reading. */
static bool judge(text_reader *self, size_t index, uint32_t *start, bool *is_good)
{
    const dialect *format = self->good.format;
    const uint32_t *ends = self->scanned->ends + self->scanned->first[index];
    row_extent row;
    *is_good = false;
    if (!text_reader_row(self, index, &row))
        return false;
    *start = row.start += (uint32_t)dialect_mark_size(format, text_reader_span(self, &row));
    if (row.form == ROW_COMMENT || dialect_is_comment(format, text_reader_span(self, &row)))
        return true;
    if (is_furniture(self, &row, ends)) {
        self->settings.counts->skipped++;
        return true;
    }
    if (row.form > ROW_UNFINISHED || row.fields == SCANNER_ROW_FIELDS)
        row = row_scan(format, self->text, row.start, self->more, NULL, 0);
    if (!row_check(format, &self->width, self->text, &row, ends, self->settings.why))
        return reject(self, &row, false);
    if (row.form == ROW_LITERAL &&
        advice_needs_backslash(&(row_setting){format, self->width, .place = 0}, self->text, &row))
        return reject(self, &row, true);
    return *is_good = true;
}

/* Nearly every group of a table is all good rows, which takes far less to see than to judge them one by one.
 */
ROW_LOOP static bool take_plain_rows(const scanned_rows *rows, const text_reader *input, odd_starts odd,
                                     good_rows *good)
{
    size_t count = rows->count;
    uint32_t columns = input->width.columns, doubt = 0;
    if (rows->start[count] - rows->start[0] > input->settings.row_limit_bytes)
        return false;
    for (size_t i = 0; i < count; i++) {
        doubt |= (rows->first[i + 1] - rows->first[i]) ^ columns;
        good->start[i] = rows->start[i];
        good->first[i] = rows->first[i];
        good->fields[i] = columns;
    }
    const uint8_t *text = input->text.data;
    uint64_t starts[SCANNER_ROWS], odd_bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        starts[i] = load_u64(text + rows->start[i]);
    for (size_t i = 0; i < count; i++)
        odd_bits |= starts_oddly(&odd, starts[i]);
    doubt |= odd_bits != 0;
    /* With one column, a blank row or a count has the right width too. */
    for (size_t i = 0; columns == 1 && i < count; i++)
        doubt |= (uint32_t)((rows->start[i] == rows->end[i]) | (text[rows->start[i]] == '('));
    for (size_t i = 0; i < count; i++) {
        doubt |= rows->form[i] > ROW_IRREGULAR;
        good->irregular[i] = rows->form[i] != ROW_REGULAR;
    }
    good->count = count;
    good->any_irregular = !rows->all_regular;
    return !doubt;
}

/* Spares most rows of a table whose first column's values start like its name. */
ALWAYS_INLINE bool may_be_furniture(const text_reader *self, const odd_starts *odd, uint32_t start,
                                    uint32_t first_end)
{
    const uint8_t *text = self->text.data;
    uint32_t size = first_end - start, name_size = self->file->text.header.name_size;
    if (!starts_oddly(odd, load_u64(text + start)))
        return self->width.columns == 1 && text[start] == '(';
    return text[start] == ' ' || text[start] >= 0x80 || !size || text[first_end - 1] == ' ' ||
           size == name_size + 2U * (text[start] == self->good.format->quote);
}

static bool pick_rows(text_reader *self)
{
    const scanned_rows *rows = self->scanned;
    good_rows *good = &self->good;
    const odd_starts odd = odd_starts_of(self);
    uint32_t columns = self->width.columns, limit = (uint32_t)self->settings.row_limit_bytes;
    if (take_plain_rows(rows, self, odd, good))
        return true;
    size_t count = 0;
    good->any_irregular = false;
    for (size_t i = 0, scanned = rows->count; i < scanned; i++) {
        uint32_t start = rows->start[i], size = rows->end[i] - start,
                 fields = rows->first[i + 1] - rows->first[i];
        bool is_good = (rows->form[i] <= ROW_IRREGULAR) & (size - 1 < limit) & (fields == columns) &&
                       !may_be_furniture(self, &odd, start, rows->ends[rows->first[i]]);
        if (UNLIKELY(!is_good) && !judge(self, i, &start, &is_good))
            return false;
        good->irregular[count] = rows->form[i] != ROW_REGULAR || fields < columns;
        good->any_irregular |= is_good && good->irregular[count];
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
