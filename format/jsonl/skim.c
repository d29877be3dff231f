#include "format/jsonl/skim.h"

#include "common/base/word.h"
#include "format/jsonl/strings.h"
#include "format/text/row.h"

#include <stdlib.h>

enum { VECTOR = sizeof(json_bytes), BLOCK_BYTES = 4 * VECTOR, LONGEST_NAME = 8 * VECTOR };

typedef struct skimmed_name {
    uint64_t head, tail; /* its first and last eight bytes */
    span text;           /* no data in an empty place */
} skimmed_name;

ALWAYS_INLINE skimmed_name describe(span name)
{
    if (LIKELY(name.size < 8))
        return (skimmed_name){load_u64(name.data) & word_inside(name.size), 0, name};
    return (skimmed_name){load_u64(name.data), load_u64(name.data + name.size - 8), name};
}

ALWAYS_INLINE skimmed_name *place_of(const name_skimmer *self, skimmed_name name)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (name.head + name.tail * odd + (name.tail >> 32)) * odd;
    for (size_t at = hash >> __builtin_clzll(self->capacity - 1);; at = (at + 1) & (self->capacity - 1)) {
        skimmed_name *place = &self->names[at];
        bool is_alike =
            (place->head == name.head) & (place->tail == name.tail) & (place->text.size == name.text.size);
        if (LIKELY(is_alike && (name.text.size <= 16 || span_equal(place->text, name.text))) ||
            !place->text.data)
            return place;
    }
}

void skimmer_add(name_skimmer *self, span name)
{
    /* A name with a backslash in it could pass for the spelling of another. */
    if (!name.size || memchr(name.data, '\\', name.size))
        return;
    if (2 * self->count >= self->capacity) {
        name_skimmer old = *self;
        self->capacity = size_max(2 * old.capacity, 1024);
        self->names = allocate(self->capacity, sizeof *self->names);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.names[i].text.data)
                *place_of(self, old.names[i]) = old.names[i];
        free(old.names);
    }
    *place_of(self, describe(name)) = describe(name);
    self->count++;
}

/* `end` is the byte before a colon. */
ALWAYS_INLINE bool ends_known_name(const name_skimmer *self, const uint8_t *first, const uint8_t *end)
{
    for (const uint8_t *at = end; *end == '"' && at > first + VECTOR && end - at < LONGEST_NAME;
         at -= VECTOR) {
        unsigned quotes = json_mask(json_load(at - VECTOR) == '"');
        if (LIKELY(quotes)) {
            const uint8_t *start = at - (__builtin_clz(quotes) - VECTOR);
            return start[-2] != '\\' &&
                   place_of(self, describe((span){start, (size_t)(end - start)}))->text.data;
        }
    }
    return false;
}

ALWAYS_INLINE uint64_t find_name_ends(const uint8_t *block)
{
    uint64_t ends = 0;
    for (size_t at = 0; at < BLOCK_BYTES; at += VECTOR)
        ends |= (uint64_t)json_mask((json_load(block + at) <= '"') & (json_load(block + at + 1) == ':'))
                << at;
    return ends;
}

/* Stops at the first place that may end another name. */
ALWAYS_INLINE size_t pass_known(const name_skimmer *self, span text, size_t at)
{
    for (; at + 1 < text.size; at += BLOCK_BYTES)
        for (uint64_t ends = find_name_ends(text.data + at); ends; ends &= ends - 1) {
            size_t end = at + (size_t)__builtin_ctzll(ends);
            if (UNLIKELY(end >= text.size || !ends_known_name(self, text.data, text.data + end)))
                return size_min(end, text.size);
        }
    return text.size;
}

/* What carries over from one block to the next. */
typedef struct {
    bool is_escaped, is_in_string;
} string_state;

/* A bit for each byte from a string's opening quote up to its closing one. */
ALWAYS_INLINE uint64_t find_strings(uint64_t quotes, uint64_t backslashes, string_state *state)
{
    uint64_t escaped = state->is_escaped;
    state->is_escaped = false;
    for (; (backslashes &= ~escaped); backslashes &= backslashes - 1) {
        uint64_t first = backslashes & (0 - backslashes);
        escaped |= first << 1;
        state->is_escaped = first >> (BLOCK_BYTES - 1);
    }
    uint64_t inside = (quotes & ~escaped) ^ state->is_in_string;
    for (unsigned shift = 1; shift < BLOCK_BYTES; shift *= 2)
        inside ^= inside << shift;
    state->is_in_string = inside >> (BLOCK_BYTES - 1);
    return inside;
}

/* The same as pass_known(), but slower, since it follows strings and braces so as to pass nested names. It
 * also stops at a line that leaves one of those open. */
ALWAYS_INLINE size_t pass_known_or_nested(const name_skimmer *self, span text, size_t at)
{
    string_state state = {0};
    for (ptrdiff_t depth = 0; at + 1 < text.size; at += BLOCK_BYTES) {
        uint64_t quotes = 0, backslashes = 0, braces = 0, line_ends = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i += VECTOR) {
            json_bytes some = json_load(text.data + at + i);
            quotes |= (uint64_t)json_mask(some == '"') << i;
            backslashes |= (uint64_t)json_mask(some == '\\') << i;
            braces |= (uint64_t)json_mask((some == '{') | (some == '}')) << i;
            line_ends |= (uint64_t)json_mask((some == '\n') | (some == '\r')) << i;
        }
        uint64_t inside = find_strings(quotes, backslashes, &state);
        uint64_t marks = ((find_name_ends(text.data + at) | braces) & ~inside) | line_ends;
        for (; marks; marks &= marks - 1) {
            uint64_t mark = marks & (0 - marks);
            size_t end = at + (size_t)__builtin_ctzll(marks);
            if (end >= text.size)
                return text.size;
            if (mark & braces)
                depth += text.data[end] == '{' ? 1 : -1;
            else if (mark & line_ends ? depth || mark & inside
                                      : depth < 2 && !ends_known_name(self, text.data, text.data + end))
                return end;
        }
    }
    return text.size;
}

static size_t line_start(span text, size_t start, size_t at)
{
    while (at > start && !is_line_end(text.data[at - 1]))
        at--;
    return at;
}

ROW_LOOP size_t skimmer_pass(const name_skimmer *self, span text, size_t start)
{
    if (!self->count)
        return start;
    start = line_start(text, start, pass_known(self, text, start));
    return line_start(text, start, pass_known_or_nested(self, text, start));
}

void skimmer_free(name_skimmer *self)
{
    free(self->names);
}
