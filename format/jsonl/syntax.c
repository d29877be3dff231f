#include "format/jsonl/syntax.h"

#include <ctype.h>

enum { MAX_DEPTH = 1024 };

static bool is_long_escape(const uint8_t *at)
{
    return at[0] == '\\' && at[1] == 'u' && isxdigit(at[2]) && isxdigit(at[3]) && isxdigit(at[4]) &&
           isxdigit(at[5]);
}

typedef enum { NO_HALF, HIGH_HALF, LOW_HALF } surrogate_half;

static surrogate_half half_at(const uint8_t *at)
{
    if (!is_long_escape(at) || (at[2] | ' ') != 'd' || at[3] < '8')
        return NO_HALF;
    return (at[3] | ' ') < 'c' ? HIGH_HALF : LOW_HALF;
}

/* Half a surrogate pair has no UTF-8, and to put U+FFFD for it would make different keys equal. */
const uint8_t *json_pass_escape(const uint8_t *at)
{
    if (at[0] != '\\' || !at[1])
        return NULL;
    if (!is_long_escape(at))
        return at[1] == '"' || strchr("\\/bfnrt", at[1]) ? at + 2 : NULL;
    surrogate_half half = half_at(at);
    at += JSON_LONG_ESCAPE_BYTES;
    if (half == NO_HALF)
        return at;
    return half == HIGH_HALF && half_at(at) == LOW_HALF ? at + JSON_LONG_ESCAPE_BYTES : NULL;
}

const uint8_t *json_find_lone_surrogate(const uint8_t *at, const uint8_t *end)
{
    for (const uint8_t *after; at < end && (at = memchr(at, '\\', (size_t)(end - at))); at = after)
        if (!(after = json_pass_escape(at)))
            return at + JSON_LONG_ESCAPE_BYTES < end && half_at(at) != NO_HALF ? at : NULL;
    return NULL;
}

/* At least one. */
ALWAYS_INLINE const uint8_t *pass_digits(const uint8_t *at, const uint8_t *end)
{
    const uint8_t *start = at;
    for (size_t count = sizeof(json_bytes); at < end && count == sizeof(json_bytes);)
        at += count = (size_t)__builtin_ctz(json_non_digits(at));
    return at > start ? at : NULL;
}

ALWAYS_INLINE const uint8_t *pass_number(const uint8_t *at, const uint8_t *end)
{
    at += *at == '-';
    at = *at == '0' ? at + 1 : pass_digits(at, end);
    if (at && at < end && *at == '.')
        at = pass_digits(at + 1, end);
    if (at && at < end && (*at | ' ') == 'e')
        at = pass_digits(at + 1 + (at[1] == '+' || at[1] == '-'), end);
    return at;
}

ALWAYS_INLINE const uint8_t *pass_word(const uint8_t *at, const char *word)
{
    return memcmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

ALWAYS_INLINE const uint8_t *pass_scalar(const uint8_t *at, const uint8_t *end)
{
    switch (*at) {
    case '"':
        return json_pass_string(at + 1, end);
    case 't':
        return pass_word(at, "true");
    case 'f':
        return pass_word(at, "false");
    case 'n':
        return pass_word(at, "null");
    case 'N': /* These are not JSON, but Python writes them. */
        return pass_word(at, "NaN");
    default:
        return at[*at == '-'] == 'I' ? pass_word(at + (*at == '-'), "Infinity") : pass_number(at, end);
    }
}

static const uint8_t *pass_nested(const uint8_t *at, const uint8_t *end)
{
    uint8_t closers[MAX_DEPTH];
    size_t depth = 0;
    span name;
    while (at && at < end) {
        bool opens = *at == '{' || *at == '[';
        if (opens && depth == MAX_DEPTH)
            return NULL;
        if (opens)
            closers[depth++] = *at == '{' ? '}' : ']';
        at = opens ? at + 1 : pass_scalar(at, end);
        while (at && depth && (at = json_pass_spaces(at, end)) < end && *at == closers[depth - 1]) {
            opens = false;
            depth--;
            at++;
        }
        if (!at || !depth)
            return at;
        if (at >= end || (!opens && *at++ != ','))
            return NULL;
        at = closers[depth - 1] == '}' ? json_pass_name(at, end, &name) : json_pass_spaces(at, end);
    }
    return NULL;
}

const uint8_t *json_pass_other(const uint8_t *at, const uint8_t *end)
{
    return *at == '{' || *at == '[' ? pass_nested(at, end) : pass_scalar(at, end);
}

span json_name_value(span name, bytes *scratch)
{
    if (!json_has_escape(name))
        return name;
    uint8_t *start = bytes_reserve(scratch, name.size);
    return (span){start, (size_t)(json_unescape(name, start) - start)};
}

/* Names may hold dots too, so any that starts the path may lead on. As elsewhere, the last one counts. */
span json_find_path(span object, span path, bytes *scratch) /* NOLINT(misc-no-recursion): up to MAX_DEPTH */
{
    const uint8_t *end = object.data + object.size, *at = json_pass_spaces(object.data, end);
    span found = {0}, name;
    if (*at != '{')
        return found;
    while (*at != '}' && (at = json_pass_name(at + 1, end, &name))) {
        span value = {at, (size_t)(json_pass_value(at, end) - at)};
        name = json_name_value(name, scratch);
        if (name.size <= path.size && memcmp(name.data, path.data, name.size) == 0) {
            span inner = name.size == path.size ? value
                         : path.data[name.size] == '.'
                             ? json_find_path(value, span_from(path, name.size + 1), scratch)
                             : found;
            found = inner.data ? inner : found;
        }
        at = json_pass_spaces(at + value.size, end);
    }
    return found;
}
