#include "common/key/key.h"

#include "common/base/word.h"
#include "common/key/decimal.h"
#include "common/key/unicode.h"

/* Bytes 0 and 1 are written as ESCAPE and then their value plus one. */
enum { ESCAPE = 1 };

ALWAYS_INLINE span rewrite_text(const key_rules *rules, span value, uint8_t *to)
{
    if (!rules->ignore_case && !rules->normalize)
        return value;
    return unicode_rewrite(value, rules->ignore_case, rules->normalize, to);
}

span key_part(const key_rules *rules, const null_spellings *nulls, span value, uint8_t *scratch)
{
    if (rules->trim)
        value = unicode_trim(value);
    if (value_is_null(nulls, value))
        return (span){value.data, 0};
    if (!rules->numeric)
        return rewrite_text(rules, value, scratch);
    /* Folding and normalizing neither make a number nor change one, so it can be read first. */
    uint8_t *end = decimal_pack(value, scratch);
    if (end)
        return (span){scratch, (size_t)(end - scratch)};
    span text = rewrite_text(rules, value, scratch + 1);
    if (text.data == value.data)
        copy_with_slack(scratch + 1, text);
    scratch[0] = DECIMAL_TEXT_MARK;
    return (span){scratch, text.size + 1};
}

uint8_t *key_escape(span part, uint8_t *to)
{
    uint64_t found = 0;
    for (size_t at = 0; at < part.size; at += 8) {
        uint64_t word = load_u64(part.data + at);
        found |= word_between(word, 0, ESCAPE) & word_inside(part.size - at);
        store_u64(to + at, word);
    }
    if (LIKELY(!found))
        return to + part.size;
    for (size_t i = 0; i < part.size; i++) {
        uint8_t byte = part.data[i];
        if (byte <= ESCAPE)
            *to++ = ESCAPE;
        *to++ = (uint8_t)(byte + (byte <= ESCAPE));
    }
    return to;
}

/* Takes the next part and the zero after it off `key`. The part lies inside the key or at `to`. */
static span take_part(size_t parts, span *key, uint8_t *to)
{
    span rest = *key;
    if (parts == 1 || !rest.size)
        return rest;
    size_t at = 0, size = 0;
    for (; at < rest.size && rest.data[at]; at++) {
        bool escaped = rest.data[at] == ESCAPE && at + 1 < rest.size;
        at += escaped;
        to[size++] = (uint8_t)(rest.data[at] - escaped);
    }
    *key = span_from(rest, size_min(at + 1, rest.size));
    return (span){to, size};
}

/* Room for any part of a key as text, or for the part itself. */
static size_t text_room(span key)
{
    return 2 * key.size + 2 + SLACK_BYTES;
}

/* Writes the next part as text at `to`, which has twice text_room(). */
static span take_text(const key_rules *rules, size_t parts, span *key, uint8_t *to)
{
    span part = take_part(parts, key, to + text_room(*key));
    if (!part.size)
        return (span){to, 0};
    if (rules->numeric && part.data[0] != DECIMAL_TEXT_MARK)
        return (span){to, (size_t)(decimal_unpack(part, to) - to)};
    if (part.data[0] == KEY_NUMBER_MARK && decimal_could_be_packed(span_from(part, 1)))
        return (span){to, (size_t)(decimal_unpack(span_from(part, 1), to) - to)};
    part = span_from(part, rules->numeric);
    return (span){memcpy(to, part.data, part.size), part.size};
}

void key_describe(const key_rules *rules, size_t parts, span key, bytes *to)
{
    bytes_reserve(to, 0);
    for (size_t i = 0; i < parts; i++) {
        if (i)
            bytes_append(to, span_of(","));
        uint8_t *end = bytes_reserve(to, 2 * text_room(key));
        bytes_grew(to, take_text(rules, parts, &key, end).size);
    }
}

shown key_show(const key_rules *rules, size_t parts, span key)
{
    bytes text = {0};
    key_describe(rules, parts, key, &text);
    shown result = show(bytes_span(&text));
    bytes_free(&text);
    return result;
}

void key_loosen(const key_rules *rules, const key_rules *looser, size_t parts, span key, bytes *to)
{
    static const null_spellings no_nulls;
    for (size_t i = 0; i < parts; i++) {
        /* The steps work in the room after the result, so that many keys need one allocation. */
        size_t part_room = key_part_bound(text_room(key));
        uint8_t *start = bytes_reserve(to, 3 * part_room + 2 * text_room(key));
        uint8_t *scratch = start + 2 * part_room;
        span part = key_part(looser, &no_nulls, take_text(rules, parts, &key, scratch + part_room), scratch);
        bytes_grew(to, (size_t)(key_add_part(start, parts, i, part) - start));
    }
}

bool key_has_null(size_t parts, span key)
{
    if (!key.size)
        return parts > 0;
    return parts > 1 && (!key.data[0] || !key.data[key.size - 1] || memmem(key.data, key.size, "\0\0", 2));
}
