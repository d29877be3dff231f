/* Short cuts for writing text of one dialect in another. Every text here needs SLACK_BYTES after it. */
#pragma once

#include "format/text/row.h"

/* The output's separator if it is new; else a byte that is looked for anyway. */
static inline uint8_t clashing_separator(const dialect *in, const dialect *out)
{
    return in->separator == out->separator ? in->quote : out->separator;
}

#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef uint8_t sixteen __attribute__((vector_size(16)));

/* Each is one byte, in all its places. */
typedef struct {
    sixteen any[5];
} byte_marks;

ALWAYS_INLINE byte_marks marks_of(uint8_t a, uint8_t b, uint8_t c, uint8_t d, uint8_t e)
{
    const sixteen none = {0};
    return (byte_marks){{none + a, none + b, none + c, none + d, none + e}};
}

/* The place of the first byte that is set, or 16. */
ALWAYS_INLINE size_t first_set(sixteen found)
{
#ifdef __x86_64__
    return (size_t)__builtin_ctz((unsigned)_mm_movemask_epi8((__m128i)found) | 1U << sizeof found);
#else
    uint64_t halves[2];
    memcpy(halves, &found, sizeof halves);
    return (size_t)(halves[0]   ? __builtin_ctzll(halves[0])
                    : halves[1] ? 64 + __builtin_ctzll(halves[1])
                                : 128) /
           8;
#endif
}

/* The first of the marks from `at` on, or `end`. With `to`, the bytes before it are copied there too. */
ALWAYS_INLINE const uint8_t *copy_to_mark(const uint8_t *at, const uint8_t *end, const byte_marks *marks,
                                          uint8_t *to)
{
    for (size_t place = sizeof(sixteen); place == sizeof(sixteen) && at < end; at += place) {
        sixteen some;
        memcpy(&some, at, sizeof some);
        if (to)
            to = mempcpy(to, &some, sizeof some);
        place =
            first_set((sixteen)((some == marks->any[0]) | (some == marks->any[1]) | (some == marks->any[2]) |
                                (some == marks->any[3]) | (some == marks->any[4])));
    }
    return at < end ? at : end;
}

ALWAYS_INLINE const uint8_t *find_mark(const uint8_t *at, const uint8_t *end, byte_marks marks)
{
    return copy_to_mark(at, end, &marks, NULL);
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

ALWAYS_INLINE bool can_requote(const dialect *in, const dialect *out)
{
    return in->quote == out->quote && out->quoting != QUOTING_NONE &&
           (in->quoting == QUOTING_RFC || in->escape);
}

/* The bytes that field_requote() must look at. */
ALWAYS_INLINE byte_marks requote_marks(const dialect *in, const dialect *out)
{
    return marks_of(in->quote, in->escape ? in->escape : in->quote, out->separator, '\n', '\r');
}

/* Takes the spaces and quotes off a quoted field. False for a field that has only the first quote. */
ALWAYS_INLINE bool strip_quotes(uint8_t quote, const uint8_t **start, const uint8_t **end)
{
    const uint8_t *first = *start, *last = *end - 1;
    while (first < last && *first == ' ')
        first++;
    if (*first != quote)
        return true;
    while (last > first && *last == ' ')
        last--;
    *start = first + 1;
    *end = last;
    return last > first && *last == quote;
}

/* As field_rewrite(), but in one pass, for files that have a stray quote or an escape in every row. The field
 * is not empty. NULL if it is of a rarer kind. */
ALWAYS_INLINE uint8_t *field_requote(const dialect *in, const dialect *out, const byte_marks *marks, span raw,
                                     uint8_t *to)
{
    const uint8_t *at = raw.data, *end = at + raw.size, quote = in->quote;
    if (in->quoting == QUOTING_RFC && !strip_quotes(quote, &at, &end))
        return NULL;
    bool was_quoted = at != raw.data, is_formed = (size_t)(end - at) + 2U * was_quoted == raw.size,
         needs_quotes = false;
    bool may_escape = in->escape && (was_quoted || in->quoting != QUOTING_RFC);
    uint8_t *start = to++;
    for (;;) {
        const uint8_t *mark = copy_to_mark(at, end, marks, to);
        to += mark - at;
        if (mark == end)
            break;
        int byte = *mark;
        at = mark + 1;
        if (may_escape && byte == in->escape) {
            if (at == end || (byte = dialect_escaped_value(in, *at++)) < 0)
                return span_equal(raw, span_of("\\N")) && out->separator != 'N' && out->separator != '\\'
                           ? copy_with_slack(start, raw)
                           : NULL;
            is_formed = false;
        } else if (was_quoted && byte == quote && (at == end || *at++ != quote)) {
            return NULL;
        } else if (!was_quoted && (byte == quote || (byte == '\r' && may_escape))) {
            is_formed = false;
        }
        if (byte == quote && separator_is_control(out->separator))
            return NULL;
        needs_quotes |= (byte == quote) | (byte == out->separator) | is_line_end((uint8_t)byte);
        to[0] = to[1] = (uint8_t)byte;
        to += 1 + (byte == quote);
    }
    bool is_copied = end - at == to - start - 1;
    span value = {start + 1, (size_t)(to - start) - 1};
    if (is_formed && in->separator == out->separator)
        return copy_with_slack(start, raw);
    if (!needs_quotes && !(value.size <= 2 && field_looks_null(value)))
        return is_copied ? copy_with_slack(start, (span){at, value.size})
                         : (uint8_t *)memmove(start, value.data, value.size) + value.size;
    *start = *to = quote;
    return to + 1;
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
