/* Finds rows and fields with vector instructions. Every text here needs SLACK_BYTES after it, and is under
 * 4 GiB. Rows that the vectors cannot vouch for go to row_scan(), so the result is always row_scan()'s. */
#pragma once

#include "format/text/row.h"

enum {
    SCANNER_ROWS = 256,
    SCANNER_ROW_FIELDS = 2 * MAX_COLUMNS, /* a row's fields past this many are counted, not listed */
};

/* Some rows, in order. Row i ends at end[i], and ends[first[i]] up to ends[first[i + 1]] are its fields'. */
typedef struct {
    size_t count;
    uint32_t start[SCANNER_ROWS + 1]; /* start[count] is where scanning goes on */
    uint32_t end[SCANNER_ROWS];
    uint32_t first[SCANNER_ROWS + 1];
    uint8_t form[SCANNER_ROWS]; /* a row_form, never ROW_UNFINISHED */
    bool all_regular;
    bool one_line_each;   /* if set, each row has exactly one line end */
    bool has_long_fields; /* the next rows probably do too, and are listed in a way that suits that */
    uint32_t *ends;
} scanned_rows;

scanned_rows *scanned_rows_new(void);
void scanned_rows_free(scanned_rows *rows);

/* Lists up to `max_rows` rows from `start` on. None means that the text is used up or, if `more` follows it,
 * that the rest is an unfinished row. */
void scanner_next(const dialect *format, span text, uint32_t start, bool more, size_t max_rows,
                  scanned_rows *rows);

/* Where to cut `text`, which starts with a row: the first row start at or after `wanted` (from 1), which
 * does not depend on how much text follows that. With no `more`, the text's end counts as one. Returns 0 if
 * only more text can tell. */
size_t scanner_cut(const dialect *format, span text, size_t wanted, bool more);

/* Counts LF, CRLF and CR, inside quotes too. */
uint64_t scanner_count_lines(span text);

/* The instruction sets that this machine runs, best first, then NULL. */
const char *scanner_instruction_set(size_t index);
/* For tests, before any thread scans. */
void scanner_use(size_t index);
