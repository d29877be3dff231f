/* Passes over the parts of one line of JSON, and checks them as it goes, but for their UTF-8.
 *
 * Each function returns where its part ends, or NULL if it is malformed. To save a test for each byte, it may
 * look into the SLACK_BYTES after `end`, and so return a place past `end`, which its caller refuses. */
#pragma once

#include "format/jsonl/strings.h"

ALWAYS_INLINE const uint8_t *json_pass_spaces(const uint8_t *at, const uint8_t *end)
{
    while (at < end && (*at == ' ' || *at == '\t'))
        at++;
    return at;
}

const uint8_t *json_pass_escape(const uint8_t *at);
/* The first bad escape if it is half a surrogate pair, or else NULL. */
const uint8_t *json_find_lone_surrogate(const uint8_t *at, const uint8_t *end);

/* `at` is after the opening quote. */
ALWAYS_INLINE const uint8_t *json_pass_string(const uint8_t *at, const uint8_t *end)
{
    while (LIKELY(at < end)) {
        json_bytes some = json_load(at);
        size_t plain = json_first((some == '"') | (some == '\\') | ((some & ~0x1f) == 0));
        if (plain == sizeof some) {
            at += sizeof some;
        } else if (LIKELY(at[plain] == '"')) {
            return at + plain + 1;
        } else if (!(at = json_pass_escape(at + plain))) {
            break;
        }
    }
    return NULL;
}

/* Any value but a string or a short number. */
const uint8_t *json_pass_other(const uint8_t *at, const uint8_t *end);

/* With a bit more after them, so that there is always a first. */
ALWAYS_INLINE unsigned json_non_digits(const uint8_t *at)
{
    typedef uint8_t unsigned_bytes __attribute__((vector_size(sizeof(json_bytes))));
    return ~json_mask((json_bytes)((unsigned_bytes)json_load(at) + (INT8_MAX - '9')) > INT8_MAX - 10);
}

/* `at` is no later than `end`. */
ALWAYS_INLINE const uint8_t *json_pass_value(const uint8_t *at, const uint8_t *end)
{
    if (*at == '"')
        return json_pass_string(at + 1, end);
    const uint8_t *digits = at + (*at == '-');
    unsigned others = json_non_digits(digits), whole = (unsigned)__builtin_ctz(others), size = whole;
    bool is_short = whole - 1 < sizeof(json_bytes) - 1 && !((*digits == '0') & (whole > 1));
    if (LIKELY(is_short) && digits[whole] == '.') {
        size = (unsigned)__builtin_ctz(others & (others - 1));
        is_short = size > whole + 1 && size < sizeof(json_bytes);
    }
    return LIKELY(is_short && (digits[size] | ' ') != 'e') ? digits + size : json_pass_other(at, end);
}

/* A member's name, its colon and the spaces around them. `name` gets the text between the quotes. */
ALWAYS_INLINE const uint8_t *json_pass_name(const uint8_t *at, const uint8_t *end, span *name)
{
    at = json_pass_spaces(at, end);
    const uint8_t *after = *at == '"' ? json_pass_string(at + 1, end) : NULL;
    if (!after)
        return NULL;
    *name = (span){at + 1, (size_t)(after - at) - 2};
    at = json_pass_spaces(after, end);
    return at < end && *at == ':' ? json_pass_spaces(at + 1, end) : NULL;
}

/* A name's value: itself, or if it has escapes, in `scratch`. */
span json_name_value(span name, bytes *scratch);
/* What a path such as user.id names in a well-formed value. Its data is NULL if there is no such member. */
span json_find_path(span object, span path, bytes *scratch);
