/* The scanner's vector loops. An instruction set's file defines these, includes this, and exports KERNEL:
 *
 *   TARGET                                  the attribute that enables its instructions
 *   block block_load(const uint8_t *)       64 bytes
 *   uint64_t block_find(block, uint8_t)     a bit for each byte that is equal
 *   list_bits, with OWN_LIST_BITS           optional
 *   block_has_either, with OWN_HAS_EITHER   optional
 *   HAS_CARRYLESS_PRODUCT                   optional: TARGET includes PCLMUL
 */
#pragma once

#include "format/text/scanner_isa.h"

/* Lists the set bits as offsets from `base`. Writing `expected` of them at a time, wanted or not, spares a
 * mispredicted branch for each block. */
TARGET ALWAYS_INLINE uint32_t *list_each_bit(uint32_t *to, uint64_t bits, uint32_t base, int expected)
{
    uint32_t *end = to + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 12
        for (int i = 0; i < expected; i++, bits &= bits - 1)
            *to++ = base + (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
    } while (bits);
    return end;
}

#ifndef OWN_HAS_EITHER
TARGET ALWAYS_INLINE bool block_has_either(block input, uint8_t one, uint8_t other)
{
    return block_find(input, one) | block_find(input, other);
}
#endif

#ifndef OWN_LIST_BITS
TARGET ALWAYS_INLINE uint32_t *list_bits(uint32_t *to, uint64_t bits, uint32_t base, bool are_few)
{
    return are_few ? list_each_bit(to, bits, base, FEW_BITS) : list_each_bit(to, bits, base, 3 * FEW_BITS);
}
#endif

/* Each bit of the result says whether an odd number are set up to and including it. */
TARGET ALWAYS_INLINE uint64_t running_parity(uint64_t bits)
{
#ifdef HAS_CARRYLESS_PRODUCT
    return (uint64_t)_mm_cvtsi128_si64(
        _mm_clmulepi64_si128(_mm_cvtsi64_si128((long long)bits), _mm_set1_epi8(-1), 0));
#else
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
#endif
}

/* What one block tells the next, each in bit 0 but `quoted`, which fills its word. */
typedef struct {
    uint64_t quoted, after_boundary, after_closing, after_return, after_line, after_escape;
    const uint8_t *first; /* the start of a row, before which nothing may be read */
} carry;

typedef struct {
    uint64_t field_ends, row_ends;
    uint64_t irregular;    /* bytes that make their rows so */
    uint64_t quoted_lines; /* line ends inside quotes */
    bool stop;             /* the bits end before something that only row_scan() can read */
} block_marks;

TARGET ALWAYS_INLINE uint64_t bits_inside(size_t bytes_left)
{
    return bytes_left < 64 ? (1ULL << bytes_left) - 1 : ~0ULL;
}

/* One block's bytes by kind, and what has been made of them. */
typedef struct {
    const uint8_t *text;
    size_t bytes_left;
    uint64_t quotes, boundaries, quoted;
    uint64_t irregular, doubt;
} block_bits;

TARGET ALWAYS_INLINE bool is_boundary(const dialect *format, uint8_t byte)
{
    return byte == format->separator || is_line_end(byte);
}

/* Takes a quote that seemed to open in mid-field for one that opens after spaces, or for data. */
TARGET ALWAYS_INLINE void settle_opening(const dialect *format, block_bits *bits, const carry *state,
                                         uint64_t bit)
{
    enum { MARK_LAST_BYTE = 0xbf };
    const uint8_t *at = bits->text + __builtin_ctzll(bit);
    while (at > state->first && at[-1] == ' ')
        at--;
    bits->irregular |= bit;
    if (at == state->first || is_boundary(format, at[-1]))
        return;
    if (UNLIKELY(at[-1] == MARK_LAST_BYTE) && at - state->first >= 3 && utf8_mark_size((span){at - 3, 3}))
        bits->doubt |= bit;
    bits->quotes ^= bit;
    bits->quoted ^= 0 - bit;
}

/* Only spaces may be between a closing quote and the end of its field. */
TARGET ALWAYS_INLINE void settle_closing(const dialect *format, block_bits *bits, uint64_t bit)
{
    size_t at = (size_t)__builtin_ctzll(bit);
    while (at < bits->bytes_left && bits->text[at] == ' ')
        at++;
    if (at < bits->bytes_left && is_boundary(format, bits->text[at]))
        bits->irregular |= bit;
    else
        bits->doubt |= bit;
}

/* Finds the bytes inside quotes, by counting quotes, and then mending that where one does not open a field,
 * close one or stand doubled. */
TARGET ALWAYS_INLINE void follow_quotes(const dialect *format, block_bits *bits, carry *state)
{
    bits->quoted = running_parity(bits->quotes) ^ state->quoted;
    uint64_t settled = bits->boundaries << 1 | state->after_boundary | bits->doubt, closing, after_closing;
    for (;;) {
        closing = bits->quotes & ~bits->quoted;
        after_closing = closing << 1 | state->after_closing;
        uint64_t odd = bits->quotes & bits->quoted & ~(settled | after_closing);
        if (LIKELY(!odd))
            break;
        settled |= odd & (0 - odd);
        settle_opening(format, bits, state, odd & (0 - odd));
    }
    for (uint64_t odd = after_closing & ~(bits->boundaries | bits->quotes); UNLIKELY(odd); odd &= odd - 1)
        settle_closing(format, bits, odd & (0 - odd));
    state->quoted = 0 - (bits->quoted >> 63);
    state->after_closing = closing >> 63;
}

/* Returns the bytes that follow an escape which is not itself escaped. */
TARGET ALWAYS_INLINE uint64_t follow_escapes(uint64_t escapes, carry *state)
{
    uint64_t active = escapes & ~state->after_escape;
    for (uint64_t second; (second = active & active << 1);)
        active ^= second & (0 - second);
    uint64_t escaped = active << 1 | state->after_escape;
    state->after_escape = active >> 63;
    return escaped;
}

TARGET ALWAYS_INLINE block_marks mark_block(const dialect *format, const uint8_t *text, size_t bytes_left,
                                            carry *state)
{
    block input = block_load(text);
    uint64_t returns = block_find(input, '\r'), feeds = block_find(input, '\n');
    uint64_t separators = block_find(input, format->separator), escapes = 0, escaped_quotes = 0;
    block_bits bits = {text, bytes_left,
                       format->quoting == QUOTING_RFC ? block_find(input, format->quote) : 0,
                       .doubt = ~bits_inside(bytes_left)};
    if (UNLIKELY(format->escape)) {
        escapes = block_find(input, format->escape);
        uint64_t escaped = follow_escapes(escapes, state);
        bits.quotes ^= escaped_quotes = bits.quotes & escaped;
        if (format->quoting != QUOTING_RFC) {
            bits.doubt |= returns & (escaped | ~((feeds & ~bits.doubt) >> 1));
            separators &= ~escaped;
            feeds &= ~escaped;
            bits.irregular = escapes;
        }
    }
    uint64_t lines = returns | feeds;
    bits.boundaries = separators | lines;
    if (bits.quotes | state->quoted | state->after_closing)
        follow_quotes(format, &bits, state);
    bits.irregular |= (escapes & bits.quoted) | escaped_quotes;
    if (UNLIKELY(format->comment_size)) {
        bits.doubt |= block_find(input, format->comment[0]) & (lines << 1 | state->after_line) &
                      ~(bits.quoted & ~bits.quotes);
        state->after_line = lines >> 63;
    }
    uint64_t trusted = ~bits.quoted & (bits.doubt - 1) & ~bits.doubt;
    uint64_t row_ends = (returns | (feeds & ~(returns << 1 | state->after_return))) & trusted;
    state->after_return = returns >> 63;
    state->after_boundary = bits.boundaries >> 63;
    return (block_marks){row_ends | (separators & trusted), row_ends, bits.irregular, lines & bits.quoted,
                         bits.doubt != 0};
}

/* mark_block() for a whole block in a usual dialect, if each quote in it opens a field, closes one or stands
 * doubled. If not, it returns false and changes nothing. */
TARGET ALWAYS_INLINE bool mark_regular_block(const dialect *format, const uint8_t *text, carry *state,
                                             block_marks *marks)
{
    block input = block_load(text);
    uint64_t returns = block_find(input, '\r'), lines = returns | block_find(input, '\n');
    uint64_t quotes = block_find(input, format->quote),
             boundaries = lines | block_find(input, format->separator);
    uint64_t quoted = running_parity(quotes) ^ state->quoted, closing = quotes & ~quoted;
    uint64_t after_closing = closing << 1 | state->after_closing;
    if (UNLIKELY((quotes & quoted & ~(boundaries << 1 | state->after_boundary | after_closing)) |
                 (after_closing & ~(boundaries | quotes))))
        return false;
    uint64_t ends = boundaries & ~quoted;
    if (returns | state->after_return) {
        ends &= ~(lines & ~returns & (returns << 1 | state->after_return));
        state->after_return = returns >> 63;
    }
    state->quoted = 0 - (quoted >> 63);
    state->after_closing = closing >> 63;
    state->after_boundary = boundaries >> 63;
    *marks = (block_marks){ends, ends & lines, .quoted_lines = lines & quoted};
    return true;
}

/* `forms` starts with that of the row in which the block starts. */
TARGET ALWAYS_INLINE void note_irregular_rows(block_marks marks, uint8_t *forms)
{
    for (uint64_t rest = marks.irregular; rest; rest &= rest - 1)
        forms[__builtin_popcountll(marks.row_ends & (rest - 1) & ~rest)] = ROW_IRREGULAR;
}

TARGET ALWAYS_INLINE uint32_t after_line_end(span text, uint32_t end)
{
    return end + 1 + ((text.data[end] == '\r') & (text.data[end + 1] == '\n') & (end + 1 < text.size));
}

/* The loops are compiled a second time for such dialects, with the tests for the others left out. */
TARGET ALWAYS_INLINE bool is_usual(const dialect *format)
{
    return format->quoting == QUOTING_RFC && !format->escape && !format->comment_size;
}

TARGET ALWAYS_INLINE dialect as_usual(const dialect *format)
{
    return (dialect){.separator = format->separator, .quote = format->quote, .quoting = QUOTING_RFC};
}

/* A block that starts before this is whole. */
TARGET ALWAYS_INLINE size_t whole_blocks_limit(span text)
{
    return text.size - size_min(text.size, 63);
}

/* The fields' ends that have been listed so far, how many of them end rows, and how far both may go. */
typedef struct {
    uint32_t *field_end;
    const uint32_t *last_field;
    size_t rows, most_rows;
    uint32_t at;
    bool has_long_fields;
    uint64_t unlisted; /* the last block's ends: listing them a block late spares waiting for them */
} listing;

TARGET ALWAYS_INLINE bool has_room(const listing *list)
{
    return list->rows < list->most_rows && list->field_end < list->last_field;
}

TARGET ALWAYS_INLINE void list_ends(listing *list, uint64_t field_ends, uint64_t row_ends)
{
    list->field_end = list_bits(list->field_end, list->unlisted, list->at - 64, list->has_long_fields);
    list->unlisted = field_ends;
    list->rows += (size_t)__builtin_popcountll(row_ends);
}

/* Lists whole blocks that start before `limit`, up to the first with a quote. Returns whether any had a CR.
 */
TARGET ALWAYS_INLINE bool list_unquoted(const dialect *format, const uint8_t *text, size_t limit,
                                        listing *list, carry *state)
{
    bool any_returns = false;
    uint32_t start = list->at;
    for (; has_room(list) && list->at < limit; list->at += 64) {
        block input = block_load(text + list->at);
        uint64_t row_ends = block_find(input, '\n');
        if (any_returns ||
            block_has_either(input, '\r', format->quoting == QUOTING_RFC ? format->quote : '\r')) {
            if (format->quoting == QUOTING_RFC && block_find(input, format->quote))
                break;
            uint64_t returns = block_find(input, '\r');
            row_ends = returns | (row_ends & ~(returns << 1 | state->after_return));
            state->after_return = returns >> 63;
            any_returns = true;
        }
        list_ends(list, row_ends | block_find(input, format->separator), row_ends);
    }
    state->after_boundary = list->at == start || is_boundary(format, text[list->at - 1]);
    return any_returns;
}

/* Goes on where list_unquoted() stops, up to the first block with an odd quote. Returns whether any line end
 * was inside quotes. */
TARGET ALWAYS_INLINE bool list_regular(const dialect *format, const uint8_t *text, size_t limit,
                                       listing *list, carry *state)
{
    uint64_t quoted_lines = 0;
    block_marks marks;
    for (; has_room(list) && list->at < limit && mark_regular_block(format, text + list->at, state, &marks);
         list->at += 64) {
        list_ends(list, marks.field_ends, marks.row_ends);
        quoted_lines |= marks.quoted_lines;
    }
    return quoted_lines;
}

/* Nearly always, every listed row has as many fields as the first. That is so if a line ends at each place
 * where it then would, since no other line end is left. */
TARGET ALWAYS_INLINE bool find_even_rows(const uint8_t *text, uint8_t separator, const listing *list,
                                         size_t added, scanned_rows *rows)
{
    uint32_t first = rows->first[rows->count], fields = 1, doubt = 0;
    const uint32_t *ends = rows->ends + first;
    while (text[ends[fields - 1]] == separator)
        fields++;
    if (list->rows * fields > (size_t)(list->field_end - ends))
        return false;
    uint32_t *restrict row_ends = rows->end + rows->count, *restrict firsts = rows->first + rows->count + 1;
    const uint32_t *end = ends + fields - 1;
    for (size_t row = 0; row < added; row++, end += fields)
        if (UNLIKELY(text[row_ends[row] = *end] == separator))
            return false;
    for (size_t row = added; row < list->rows; row++, end += fields)
        doubt |= text[*end] == separator;
    for (size_t row = 0; row < added; row++)
        firsts[row] = first += fields;
    return !doubt;
}

TARGET ALWAYS_INLINE void find_uneven_rows(const uint8_t *text, uint8_t separator, size_t added,
                                           scanned_rows *rows)
{
    uint32_t field = rows->first[rows->count];
    for (size_t row = rows->count, last = row + added; row < last;) {
        uint32_t end = rows->end[row] = rows->ends[field];
        rows->first[row + 1] = ++field;
        row += text[end] != separator;
    }
}

TARGET ALWAYS_INLINE void add_rows(span text, uint8_t separator, const listing *list, size_t added,
                                   bool may_have_returns, scanned_rows *rows)
{
    if (added && !find_even_rows(text.data, separator, list, added, rows))
        find_uneven_rows(text.data, separator, added, rows);
    const uint32_t *restrict row_ends = rows->end + rows->count;
    uint32_t *restrict starts = rows->start + rows->count + 1;
    for (size_t row = 0; !may_have_returns && row < added; row++)
        starts[row] = row_ends[row] + 1;
    for (size_t row = 0; may_have_returns && row < added; row++)
        starts[row] = after_line_end(text, row_ends[row]);
    rows->count += added;
}

TARGET ALWAYS_INLINE void list_rows(const dialect format, span text, size_t max_rows, scanned_rows *rows)
{
    size_t count = rows->count, far = (size_t)rows->start[0] + SCANNER_SOFT_BYTES;
    uint32_t *first_field = rows->ends + rows->first[count];
    listing list = {first_field, first_field + SCANNER_ROW_FIELDS - 128, .most_rows = max_rows - count,
                    .at = rows->start[count], .has_long_fields = rows->has_long_fields};
    carry state = {.after_boundary = 1, .after_line = 1, .first = text.data + list.at};
    bool any_irregular = false, may_have_returns = false;
    uint64_t quoted_lines = 0;
    uint8_t forms[SCANNER_ROWS + 128] = {ROW_REGULAR};
    size_t limit = size_min(far, whole_blocks_limit(text));
    if (!format.escape && !format.comment_size)
        may_have_returns = list_unquoted(&format, text.data, limit, &list, &state);
    uint32_t unquoted_end = list.at;
    if (is_usual(&format))
        quoted_lines = list_regular(&format, text.data, limit, &list, &state);
    may_have_returns |= list.at != unquoted_end;
    for (; has_room(&list) && (list.at < far || !list.rows); list.at += 64) {
        block_marks marks = mark_block(&format, text.data + list.at, text.size - list.at, &state);
        if (UNLIKELY(marks.irregular)) {
            note_irregular_rows(marks, forms + list.rows);
            any_irregular = true;
        }
        list_ends(&list, marks.field_ends, marks.row_ends);
        quoted_lines |= marks.quoted_lines;
        may_have_returns = true;
        if (marks.stop) {
            list.at += 64;
            break;
        }
    }
    list_ends(&list, 0, 0); /* the last block's */
    size_t added = size_min(list.rows, list.most_rows);
    rows->has_long_fields =
        (size_t)(list.field_end - first_field) * 64 < (size_t)(list.at - rows->start[count]) * (FEW_BITS - 1);
    add_rows(text, format.separator, &list, added, may_have_returns, rows);
    memcpy(rows->form + count, forms, added);
    rows->all_regular &= !any_irregular || !memchr(forms, ROW_IRREGULAR, added);
    rows->one_line_each &= !quoted_lines && !format.escape;
}

TARGET static void kernel_list_rows(const dialect *format, span text, size_t max_rows, scanned_rows *rows)
{
    if (is_usual(format))
        list_rows(as_usual(format), text, max_rows, rows);
    else
        list_rows(*format, text, max_rows, rows);
}

/* One past the block's last row end, or 0. It has no branch, which long rows would make unpredictable. */
TARGET ALWAYS_INLINE size_t past_row_ends(size_t at, uint64_t row_ends)
{
    return (at + 64 - (size_t)__builtin_clzll(row_ends | 1)) & (0 - (size_t)(row_ends != 0));
}

TARGET ALWAYS_INLINE uint32_t skip_rows(const dialect format, span text, uint32_t start)
{
    carry state = {.after_boundary = 1, .after_line = 1, .first = text.data + start};
    size_t past = 0, at = start, limit = is_usual(&format) ? whole_blocks_limit(text) : 0;
    block_marks marks = {0};
    for (; at < limit && mark_regular_block(&format, text.data + at, &state, &marks); at += 64)
        past = size_max(past, past_row_ends(at, marks.row_ends));
    for (; !marks.stop; at += 64) {
        marks = mark_block(&format, text.data + at, text.size - at, &state);
        past = size_max(past, past_row_ends(at, marks.row_ends));
    }
    return past ? after_line_end(text, (uint32_t)past - 1) : start;
}

TARGET static uint32_t kernel_skip_rows(const dialect *format, span text, uint32_t start)
{
    return is_usual(format) ? skip_rows(as_usual(format), text, start) : skip_rows(*format, text, start);
}

TARGET static uint64_t kernel_count_lines(span text)
{
    uint64_t lines = 0, after_return = 0;
    size_t at = 0;
    /* Most text has no CR. */
    for (; at + 128 <= text.size; at += 128) {
        block one = block_load(text.data + at), two = block_load(text.data + at + 64);
        if (block_find(one, '\r') | block_find(two, '\r'))
            break;
        lines += (uint64_t)__builtin_popcountll(block_find(one, '\n')) +
                 (uint64_t)__builtin_popcountll(block_find(two, '\n'));
    }
    for (; at < text.size; at += 64) {
        block input = block_load(text.data + at);
        uint64_t returns = block_find(input, '\r'), feeds = block_find(input, '\n');
        uint64_t ends = returns | (feeds & ~(returns << 1 | after_return));
        lines += (uint64_t)__builtin_popcountll(ends & bits_inside(text.size - at));
        after_return = returns >> 63;
    }
    return lines;
}

#define KERNEL(name, is_supported)                                                                           \
    {                                                                                                        \
        name, is_supported, kernel_list_rows, kernel_skip_rows, kernel_count_lines                           \
    }
