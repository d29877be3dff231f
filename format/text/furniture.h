/* What programs write among a table's rows that is not data: the header again, a rule of dashes under it, a
 * count at the end, and DOS's end mark. */
#pragma once

#include "format/text/row.h"

enum { DOS_END_MARK = 0x1a, MARKED_NAME_BYTES = 7 };

/* Enough of a header to know it again, quoted or not. Zeroed, it matches no row. */
typedef struct {
    uint64_t hash;       /* of its names */
    uint64_t name_start; /* the first bytes of the first, as load_u64() gives them */
    uint32_t name_size, fields;
} header_mark;

/* `ends` has all of the row's fields. */
header_mark furniture_mark_header(const dialect *format, const uint8_t *text, uint32_t start,
                                  const uint32_t *ends, uint32_t fields);
bool furniture_is_header(const header_mark *header, const dialect *format, const uint8_t *text,
                         uint32_t start, const uint32_t *ends, uint32_t fields);
/* Whether the line under a header is its rule: dashes as long as the names, or three to a name. */
bool furniture_is_rule(const dialect *format, span line, span header, uint32_t fields);
/* "(3 rows)" or "(3 rows affected)". */
bool furniture_is_count(span line);

/* A row is a file's last if no more than this much follows it, and that is blank. */
enum { MOST_BLANK_END_BYTES = 4096 };
bool furniture_is_blank(const dialect *format, span text);

static inline span furniture_less_end_mark(span text)
{
    return (span){text.data, text.size - (text.size && text.data[text.size - 1] == DOS_END_MARK)};
}
