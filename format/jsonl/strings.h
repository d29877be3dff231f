/* JSON's strings. Every text here needs SLACK_BYTES after it. */
#pragma once

#include "common/base/arena.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { JSON_MISFIT = 0 }; /* no JSON has this byte */

typedef int8_t json_bytes __attribute__((vector_size(16)));

ALWAYS_INLINE json_bytes json_load(const uint8_t *from)
{
    json_bytes some;
    memcpy(&some, from, sizeof some);
    return some;
}

/* A bit for each byte for which a comparison held. */
ALWAYS_INLINE unsigned json_mask(json_bytes held)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)held);
#else
    const uint64_t tops = 0x8080808080808080, gather = 0x0002040810204081;
    uint64_t words[2];
    memcpy(words, &held, sizeof words);
    return (unsigned)((words[0] & tops) * gather >> 56 | (words[1] & tops) * gather >> 56 << 8);
#endif
}

/* The place of the first of them, or 16. */
ALWAYS_INLINE size_t json_first(json_bytes held)
{
    return (unsigned)__builtin_ctz(json_mask(held) | 1U << sizeof held);
}

/* Whether a text is ASCII that needs no escape. As signed bytes, all others but two are below a space. */
ALWAYS_INLINE bool json_is_plain(span text)
{
    for (size_t at = 0; at < text.size; at += sizeof(json_bytes)) {
        json_bytes some = json_load(text.data + at);
        size_t first = json_first((some < ' ') | (some == '"') | (some == '\\'));
        if (first < sizeof some)
            return at + first >= text.size;
    }
    return true;
}

ALWAYS_INLINE bool json_has_escape(span inside)
{
    if (inside.size > sizeof(json_bytes))
        return memchr(inside.data, '\\', inside.size);
    return json_first(json_load(inside.data) == '\\') < inside.size;
}

/* Of the string that json_put_string() writes, quotes included. */
size_t json_string_size(span text);
uint8_t *json_put_string(span text, uint8_t *to);

enum { JSON_LONG_ESCAPE_BYTES = 6 }; /* \u and four digits */

/* The value of the text between a well-formed string's quotes, which is no longer. Returns its end. */
uint8_t *json_unescape(span inside, uint8_t *to);
/* Replaces each string with its value, and each null with NULL_VALUE. Other values stay as they are spelled.
 */
void json_values_text(span *values, size_t count, arena *made);
/* Adds members to the end of each well-formed object. */
void json_objects_extend(span *objects, size_t count, span members, arena *made);
