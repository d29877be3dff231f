#include "format/value/parse.h"

#include "format/value/cpp_calls.h"
#include "format/value/digits.h"
#include "format/value/spelling.h"

#include <strings.h>

typedef unsigned __int128 uint128;
enum { WIDE_DIGITS = 38, LONGEST_WITH_EXPONENT = 64 };

static bool take_byte(span *text, uint8_t byte)
{
    bool is_there = text->size && text->data[0] == byte;
    *text = span_from(*text, is_there);
    return is_there;
}

static bool take_sign(span *text)
{
    return !take_byte(text, '+') && take_byte(text, '-');
}

static bool take_digits(span *text, size_t count, int *number)
{
    *number = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == text->size || text->data[i] - (unsigned)'0' > 9)
            return false;
        *number = *number * 10 + (text->data[i] - '0');
    }
    *text = span_from(*text, count);
    return true;
}

uint8_t *number_expand(span text, uint8_t *to)
{
    size_t end = 0;
    while (end < text.size && (text.data[end] | ' ') != 'e')
        end++;
    span digits = {text.data, end}, power = span_from(text, size_min(end + 1, text.size));
    bool is_small = take_sign(&power);
    int exponent;
    if (!power.size || power.size > 4 || !take_digits(&power, power.size, &exponent) ||
        exponent > MAX_EXPONENT)
        return NULL;
    if (take_sign(&digits))
        *to++ = '-';
    const uint8_t *point = memchr(digits.data, '.', digits.size);
    ptrdiff_t whole = point ? point - digits.data : (ptrdiff_t)digits.size;
    ptrdiff_t count = (ptrdiff_t)digits.size - (point != NULL),
              before = whole + (is_small ? -exponent : exponent);
    for (ptrdiff_t i = before < 0 ? before : 0; i < count || i < before; i++) {
        if (i == before)
            *to++ = '.';
        *to++ = i >= 0 && i < count ? digits.data[i + (i >= whole)] : '0';
    }
    return count ? to : NULL;
}

/* A plain decimal times ten to the `scale`, if that is whole and has at most `most_digits`. */
static bool read_scaled(span text, size_t scale, size_t most_digits, __int128 *number)
{
    bool is_negative = take_sign(&text), has_point = false, has_digit = false;
    uint128 size = 0;
    size_t digits = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (text.data[i] == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (digit > (has_point && !scale ? 0 : 9))
            return false;
        has_digit = true;
        if (has_point && !scale)
            continue;
        scale -= has_point;
        digits += digits || digit;
        size = size * 10 + digit;
    }
    for (; scale; scale--, digits += digits != 0)
        size *= 10;
    *number = (__int128)(is_negative ? 0 - size : size);
    return has_digit && digits <= size_min(most_digits, WIDE_DIGITS);
}

static bool read_number(span text, size_t scale, size_t most_digits, __int128 *number)
{
    if (read_scaled(text, scale, most_digits, number))
        return true;
    uint8_t plain[LONGEST_WITH_EXPONENT + MAX_EXPONENT + 2];
    uint8_t *end = text.size <= LONGEST_WITH_EXPONENT ? number_expand(text, plain) : NULL;
    return end && read_scaled((span){plain, (size_t)(end - plain)}, scale, most_digits, number);
}

static bool put_integer(const column_type *type, __int128 number, uint8_t *to)
{
    size_t bits = 8 * size_min(type->width, sizeof number);
    bits = type->bits && type->bits < bits ? type->bits : bits;
    for (size_t i = 0; i < type->width; i++)
        to[type->is_big_endian ? type->width - 1 - i : i] = (uint8_t)(number >> size_min(8 * i, 127));
    if (type->kind == TYPE_UINT)
        return number >> bits == 0;
    return bits && (uint128)(number < 0 ? ~number : number) >> (bits - 1) % 128 == 0;
}

static bool parse_bool(span text, uint8_t *to)
{
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.size == strlen(words[i]) && strncasecmp((const char *)text.data, words[i], text.size) == 0) {
            *to = i % 2;
            return true;
        }
    return false;
}

static bool parse_float(span text, size_t width, uint8_t *to)
{
    double number;
    if (text.size > 1 && text.data[1] != '-')
        take_byte(&text, '+');
    if (width < sizeof(float) || !float_read(text.data, text.size, &number))
        return false;
    memcpy(to, width == sizeof number ? (void *)&number : &(float){(float)number}, width);
    return true;
}

static bool parse_time(column_type *type, const value_rules *times, span text, uint8_t *to)
{
    moment found;
    if (!value_rules_read_time(times, text, &found) || found.has_date == (type->kind == TYPE_TIME))
        return false;
    if (type->kind == TYPE_DATE)
        return !found.nanoseconds && found.seconds % SECONDS_PER_DAY == 0 &&
               put_integer(type, found.seconds / SECONDS_PER_DAY, to);
    uint64_t step = power_of_ten(NANOSECOND_DIGITS - (size_t)type->scale);
    bool takes_zone = found.has_date && !found.has_offset && times->has_zone;
    found.seconds -= takes_zone ? times->zone_seconds : 0;
    type->is_utc |= found.has_offset || takes_zone;
    return found.nanoseconds % step == 0 &&
           put_integer(type, (__int128)found.seconds * power_of_ten(type->scale) + found.nanoseconds / step,
                       to);
}

bool value_parse(column_type *type, const value_rules *times, span text, uint8_t *to, span *value)
{
    __int128 number;
    *value = (span){to, type->width};
    switch (type->kind) {
    case TYPE_BOOL:
        return parse_bool(text, to);
    case TYPE_INT:
    case TYPE_UINT:
        return read_number(text, 0, WIDE_DIGITS, &number) && put_integer(type, number, to);
    case TYPE_DECIMAL:
        return read_number(text, type->scale, type->precision, &number) && put_integer(type, number, to);
    case TYPE_FLOAT:
        return parse_float(text, type->width, to);
    case TYPE_DATE:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
        return parse_time(type, times, text, to);
    default:
        *value = text;
        return (type->kind == TYPE_STRING || type->kind == TYPE_BINARY) && text.size == type->width;
    }
}
