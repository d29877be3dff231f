/* The scanner's vector loops. An instruction set's file defines these, includes this, and exports KERNEL:
 *
 *   TARGET                                  the attribute that enables its instructions
 *   block block_load(const uint8_t *)       64 bytes
 *   uint64_t block_find(block, uint8_t)     a bit for each byte that is equal
 *   list_bits, with OWN_LIST_BITS           optional
 */
#pragma once

#include "format/text/scanner_isa.h"

#ifndef OWN_LIST_BITS
/* Lists the set bits as offsets from `base`. Writing `expected` of them at a time, wanted or not, spares a
 * mispredicted branch for each block. */
TARGET ALWAYS_INLINE uint32_t *list_bits(uint32_t *to, uint64_t bits, uint32_t base, int expected)
{
    uint32_t *end = to + __builtin_popcountll(bits);
    do {
#pragma GCC unroll 12
        for (int i = 0; i < expected; i++, bits &= bits - 1)
            *to++ = base + (uint32_t)__builtin_ctzll(bits | 1ULL << 63);
    } while (bits);
    return end;
}
#endif

/* What one block tells the next, each in bit 0 but `quoted`, which fills its word. */
typedef struct {
    uint64_t quoted, after_boundary, after_closing, after_return, after_line;
} carry;

typedef struct {
    uint64_t field_ends, row_ends;
    bool stop; /* the bits end before something that only row_scan() can read */
} block_marks;

TARGET ALWAYS_INLINE uint64_t bits_inside(size_t bytes_left)
{
    return bytes_left < 64 ? (1ULL << bytes_left) - 1 : ~0ULL;
}

/* Returns the bytes inside quotes. That holds only while every quote opens a field, closes one or is doubled,
 * so the first that does not is added to `doubt`. */
TARGET ALWAYS_INLINE uint64_t follow_quotes(uint64_t quotes, uint64_t boundaries, carry *state,
                                            uint64_t *doubt)
{
    uint64_t quoted = quotes;
    for (int shift = 1; shift < 64; shift *= 2)
        quoted ^= quoted << shift;
    quoted ^= state->quoted;
    uint64_t opening = quotes & quoted, closing = quotes & ~quoted;
    uint64_t after_closing = closing << 1 | state->after_closing;
    *doubt |= opening & ~(boundaries << 1 | state->after_boundary | after_closing);
    *doubt |= after_closing & ~(boundaries | quotes);
    state->quoted = 0 - (quoted >> 63);
    state->after_closing = closing >> 63;
    return quoted;
}

TARGET ALWAYS_INLINE block_marks mark_block(const dialect *format, const uint8_t *text, size_t bytes_left,
                                            carry *state)
{
    block input = block_load(text);
    uint64_t returns = block_find(input, '\r'), feeds = block_find(input, '\n'), lines = returns | feeds;
    uint64_t separators = block_find(input, format->separator);
    uint64_t quotes = format->quoting == QUOTING_RFC ? block_find(input, format->quote) : 0;
    uint64_t quoted = 0, doubt = ~bits_inside(bytes_left);
    if (quotes | state->quoted | state->after_closing)
        quoted = follow_quotes(quotes, separators | lines, state, &doubt);
    if (UNLIKELY(format->has_comment)) {
        doubt |= block_find(input, format->comment) & (lines << 1 | state->after_line) & ~(quoted & ~quotes);
        state->after_line = lines >> 63;
    }
    uint64_t trusted = ~quoted & (doubt - 1) & ~doubt;
    uint64_t row_ends = (returns | (feeds & ~(returns << 1 | state->after_return))) & trusted;
    state->after_return = returns >> 63;
    state->after_boundary = (separators | lines) >> 63;
    return (block_marks){row_ends | (separators & trusted), row_ends, doubt != 0};
}

TARGET ALWAYS_INLINE uint32_t after_line_end(span text, uint32_t end)
{
    return end + 1 + ((text.data[end] == '\r') & (text.data[end + 1] == '\n') & (end + 1 < text.size));
}

TARGET static void kernel_list_rows(const dialect *given, span text, size_t max_rows, scanned_rows *rows)
{
    const dialect format = *given;
    size_t count = rows->count;
    uint32_t row_ends[SCANNER_ROWS + 128], *row_end = row_ends, *enough = row_ends + (max_rows - count);
    uint32_t *ends = rows->ends, *field_end = ends + rows->first[count], at = rows->start[count];
    uint32_t *last_field = field_end + SCANNER_ROW_FIELDS - 64;
    size_t far = (size_t)rows->start[0] + SCANNER_SOFT_BYTES;
    carry state = {.after_boundary = 1, .after_line = 1};
    for (; row_end < enough && field_end < last_field && (at < far || row_end == row_ends); at += 64) {
        block_marks marks = mark_block(&format, text.data + at, text.size - at, &state);
        field_end = list_bits(field_end, marks.field_ends, at, 12);
        row_end = list_bits(row_end, marks.row_ends, at, 3);
        if (marks.stop)
            break;
    }
    /* A row nearly always has as many fields as the one before. */
    uint32_t first = rows->first[count], fields = 1, listed = (uint32_t)(field_end - ends);
    for (const uint32_t *end = row_ends; end < row_end && end < enough; end++, count++) {
        if (UNLIKELY(first + fields > listed || ends[first + fields - 1] != *end))
            for (fields = 1; ends[first + fields - 1] != *end;)
                fields++;
        first += fields;
        rows->end[count] = *end;
        rows->first[count + 1] = first;
        rows->start[count + 1] = after_line_end(text, *end);
    }
    memset(rows->form + rows->count, ROW_REGULAR, count - rows->count);
    rows->count = count;
}

TARGET static uint32_t kernel_skip_rows(const dialect *given, span text, uint32_t start)
{
    const dialect format = *given;
    carry state = {.after_boundary = 1, .after_line = 1};
    uint64_t last_bits = 0;
    uint32_t last_block = 0;
    for (uint32_t at = start;; at += 64) {
        block_marks marks = mark_block(&format, text.data + at, text.size - at, &state);
        last_bits = marks.row_ends ? marks.row_ends : last_bits;
        last_block = marks.row_ends ? at : last_block;
        if (marks.stop)
            break;
    }
    return last_bits ? after_line_end(text, last_block + 63 - (uint32_t)__builtin_clzll(last_bits)) : start;
}

TARGET static uint64_t kernel_count_lines(span text)
{
    uint64_t lines = 0, after_return = 0;
    for (size_t at = 0; at < text.size; at += 64) {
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
