#include "format/jsonl/strings.h"

#include "format/value/column.h"

#include <utf8proc.h>

enum { HIGH_SURROGATES = 0xd800, LOW_SURROGATES = 0xdc00, SURROGATE_COUNT = 0x400 };

/* The letter that follows the backslash, for a byte that needs one. */
static uint8_t escape_of(uint8_t byte)
{
    if (byte < ' ')
        return (uint8_t) "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu"[byte];
    return byte == '"' || byte == '\\' ? byte : 0;
}

size_t json_string_size(span text)
{
    size_t size = text.size + 2;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t letter = escape_of(text.data[i]);
        size += letter == 'u' ? JSON_LONG_ESCAPE_BYTES - 1 : letter != 0;
    }
    return size;
}

uint8_t *json_put_string(span text, uint8_t *to)
{
    *to++ = '"';
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i], letter = escape_of(byte);
        if (letter)
            *to++ = '\\';
        *to++ = letter ? letter : byte;
        if (letter == 'u')
            to = mempcpy(to, (char[]){'0', '0', (char)('0' + byte / 16), "0123456789abcdef"[byte % 16]}, 4);
    }
    *to++ = '"';
    return to;
}

static uint32_t read_hex(const uint8_t *digits)
{
    uint32_t number = 0;
    for (size_t i = 0; i < 4; i++)
        number = number * 16 + (digits[i] & 15U) + (digits[i] > '9' ? 9 : 0);
    return number;
}

/* Takes one \u escape, or a pair, off the text. */
static uint32_t take_code_point(span *text)
{
    uint32_t first = read_hex(text->data + 2);
    *text = span_from(*text, JSON_LONG_ESCAPE_BYTES);
    if (first - HIGH_SURROGATES >= 2 * SURROGATE_COUNT)
        return first;
    uint32_t second = read_hex(text->data + 2);
    *text = span_from(*text, JSON_LONG_ESCAPE_BYTES);
    return 0x10000 + (first - HIGH_SURROGATES) * SURROGATE_COUNT + second - LOW_SURROGATES;
}

uint8_t *json_unescape(span inside, uint8_t *to)
{
    static const uint8_t meanings[UINT8_MAX + 1] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                                    ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    for (const uint8_t *escape; (escape = memchr(inside.data, '\\', inside.size));) {
        size_t plain = (size_t)(escape - inside.data);
        to = mempcpy(to, inside.data, plain);
        inside = span_from(inside, plain);
        if (escape[1] == 'u') {
            to += utf8proc_encode_char((int32_t)take_code_point(&inside), to);
        } else {
            *to++ = meanings[escape[1]];
            inside = span_from(inside, 2);
        }
    }
    return mempcpy(to, inside.data, inside.size);
}

void json_values_text(span *values, size_t count, arena *made)
{
    for (span *value = values; value < values + count; value++) {
        if (!value->data || value->data[0] == 'n') {
            *value = NULL_VALUE;
        } else if (value->data[0] == '"') {
            *value = (span){value->data + 1, value->size - 2};
            if (UNLIKELY(json_has_escape(*value))) {
                uint8_t *start = arena_room(made, value->size);
                made->next = json_unescape(*value, start);
                *value = (span){start, (size_t)(made->next - start)};
            }
        }
    }
}

void json_objects_extend(span *objects, size_t count, span members, arena *made)
{
    for (span *object = objects; object < objects + count; object++) {
        size_t size = (size_t)((const uint8_t *)memrchr(object->data, '}', object->size) - object->data);
        uint8_t *start = arena_room(made, size + members.size + 2), *to = mempcpy(start, object->data, size);
        *to = ',';
        to = mempcpy(to + (memchr(start, '"', size) != NULL), members.data, members.size);
        *to++ = '}';
        made->next = to;
        *object = (span){start, (size_t)(to - start)};
    }
}
