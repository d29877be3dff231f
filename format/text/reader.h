/* What delimited text and tagged lines share: reading a section a stretch at a time, and naming a bad row's
 * line. They differ in which of the scanned rows they take. */
#pragma once

#include "format/text/fields.h"
#include "format/text/scanner.h"

typedef struct text_reader text_reader;

struct text_reader {
    row_reader base;
    reader_settings settings;
    bool (*pick_rows)(text_reader *self); /* fills `good` from `scanned` */
    scanned_rows *scanned;
    good_rows good;

    const input_file *file;
    bool ends_file; /* only blank text follows the section */
    row_width width;
    buffer *fetched;
    span text;
    uint32_t used;       /* of the text */
    bool more;           /* the section goes on after the text */
    uint64_t position;   /* of the text */
    uint64_t left_bytes; /* of the section, from `position` on */
    uint64_t line;       /* at offset `counted`: where rows are not lines, it lags until it is needed */
    uint32_t counted;
    bool counts_lines;    /* see survey_counts_lines() */
    uint64_t line_offset; /* if not, `line` stays that of this byte of the file */
};

text_reader *text_reader_new(const reader_settings *settings, bool (*pick_rows)(text_reader *self));
/* Scanned row `index`. False if it is over the limit. */
bool text_reader_row(text_reader *self, size_t index, row_extent *row);
/* What advice on a row needs. It may read on, to see whether the row is the last. */
row_setting text_reader_setting(text_reader *self, const row_extent *row);
/* Passes on a bad row, whose cause is in the failure. True if reading goes on without it. */
bool text_reader_reject(text_reader *self, const row_extent *row);

static inline span text_reader_span(const text_reader *self, const row_extent *row)
{
    return (span){self->text.data + row->start, row->end - row->start};
}
