/* Short cuts for writing text of one dialect in another. Every text here needs SLACK_BYTES after it. */
#pragma once

#include "format/text/row.h"

/* The output's separator if it is new; else a byte that is looked for anyway. */
static inline uint8_t clashing_separator(const dialect *in, const dialect *out)
{
    return in->separator == out->separator ? in->quote : out->separator;
}

typedef uint8_t sixteen __attribute__((vector_size(16)));

typedef struct {
    uint8_t any[5];
} byte_marks;

/* The first of the marks from `at` on, or `end`. */
ALWAYS_INLINE const uint8_t *find_mark(const uint8_t *at, const uint8_t *end, byte_marks marks)
{
    for (; at < end; at += sizeof(sixteen)) {
        sixteen some;
        uint64_t found[2];
        memcpy(&some, at, sizeof some);
        some = (sixteen)((some == marks.any[0]) | (some == marks.any[1]) | (some == marks.any[2]) |
                         (some == marks.any[3]) | (some == marks.any[4]));
        memcpy(found, &some, sizeof found);
        if (found[0] | found[1]) {
            at += found[0] ? __builtin_ctzll(found[0]) / 8 : 8 + __builtin_ctzll(found[1] | 1ULL << 63) / 8;
            break;
        }
    }
    return at < end ? at : end;
}

/* Whether the text has a line end, an escape, a quote of either dialect, or `separator`. Fields are too short
 * for memchr(). */
ALWAYS_INLINE bool has_marks(span text, const dialect *in, const dialect *out, uint8_t separator)
{
    const sixteen places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uint64_t found[2] = {0};
    for (size_t at = 0; at < text.size && !(found[0] | found[1]); at += sizeof(sixteen)) {
        sixteen some;
        memcpy(&some, text.data + at, sizeof some);
        some = (sixteen)(((some == in->quote) | (some == out->quote) | (some == separator) | (some == '\n') |
                          (some == '\r') | (some == in->escape)) &
                         (places < (uint8_t)size_min(text.size - at, sizeof some)));
        memcpy(found, &some, sizeof found);
    }
    return found[0] | found[1];
}

/* Writes a field of dialect `in` for dialect `out`, keeping its bytes where it can, in at most
 * field_write_bound() bytes. In the usual field nothing matters but perhaps quotes around it. */
ALWAYS_INLINE uint8_t *field_convert(const dialect *in, const dialect *out, span raw, uint8_t *scratch,
                                     uint8_t *to)
{
    size_t quotes = in->quoting != QUOTING_NONE && raw.size >= 2 && raw.data[0] == in->quote &&
                    raw.data[raw.size - 1] == in->quote;
    span inside = {raw.data + quotes, raw.size - 2 * quotes};
    if (has_marks(inside, in, out, out->separator) || UNLIKELY(quotes && field_looks_null(inside)))
        return field_rewrite(in, out, raw, scratch, to);
    return copy_with_slack(to, dialect_marks_agree(in, out) ? raw : inside);
}
