#include "format/value/spelling.h"

#include "format/jsonl/strings.h"
#include "format/value/cpp_calls.h"
#include "format/value/digits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { JULIAN_DAY_OF_1970 = 2440588, HALF_DIGITS = 5 };

static int64_t divide_down(int64_t number, int64_t by, int64_t *rest)
{
    int64_t left = number % by;
    *rest = left < 0 ? left + by : left;
    return number / by - (left < 0);
}

/* A point and up to 8 digits, less the zeros at their end. */
ALWAYS_INLINE uint8_t *put_fraction(uint64_t hundred_millionths, uint8_t *to)
{
    uint64_t digits = digits_spread((uint32_t)hundred_millionths);
    *to = '.';
    store_u64(to + 1, digits + EACH_BYTE('0'));
    return digits ? to + 9 - __builtin_clzll(digits) / 8 : to;
}

static uint8_t *spell_float(double value, bool is_single, uint8_t *to)
{
    double size = fabs(value);
    if (isnan(value))
        return mempcpy(to, "nan", 3);
    return float_write(value, is_single, size != 0 && (size < 1e-4 || size >= 1e16), to);
}

/* Most doubles in tables were once short decimals. No two of up to 15 digits give the same double, so one
 * that reads back is the shortest. */
ALWAYS_INLINE uint8_t *spell_double(double value, uint8_t *to)
{
    double size = fabs(value);
    if (size >= 1e-4 && size < 1e9) {
        int64_t millionths = (int64_t)(size * 1e6 + 0.5);
        if ((double)millionths / 1e6 == size) {
            *to = '-';
            to = digits_put((uint64_t)millionths / 1000000, to + (value < 0));
            return put_fraction((uint64_t)millionths % 1000000 * 100, to);
        }
    }
    return spell_float(value, false, to);
}

static uint8_t *spell_half(unsigned bits, uint8_t *to)
{
    int exponent = (int)(bits >> 10 & 31);
    unsigned fraction = bits & 1023;
    double sign = bits >> 15 ? -1 : 1, step = ldexp(1, (exponent ? exponent : 1) - 25);
    if (exponent == 31)
        return spell_float(fraction ? NAN : sign * INFINITY, false, to);
    double exact = step * (exponent ? fraction + 1024 : fraction), near = exact;
    for (int digits = 0; digits < HALF_DIGITS; digits++) {
        char text[FLOAT_TEXT_BYTES];
        snprintf(text, sizeof text, "%.*e", digits, exact);
        near = strtod(text, NULL);
        bool is_finer_below = near < exact && !fraction && exponent > 1;
        if (fabs(near - exact) < step / (is_finer_below ? 4 : 2))
            break;
    }
    return spell_float(sign * near, false, to);
}

ALWAYS_INLINE uint8_t *spell_any_float(span value, uint8_t *to)
{
    double wide;
    float narrow;
    memcpy(&wide, value.data, sizeof wide);
    memcpy(&narrow, value.data, sizeof narrow);
    if (value.size == sizeof wide)
        return spell_double(wide, to);
    return value.size == sizeof narrow ? spell_float(narrow, true, to)
                                       : spell_half(value.data[0] | (unsigned)value.data[1] << 8, to);
}

/* `digits` run to `end`, and are moved to make room for the point. */
static uint8_t *insert_point(uint8_t *digits, const uint8_t *end, size_t scale)
{
    size_t count = (size_t)(end - digits), zeros = count > scale ? 0 : scale + 1 - count;
    memmove(digits + zeros, digits, count);
    memset(digits, '0', zeros);
    uint8_t *point = digits + zeros + count - scale;
    memmove(point + 1, point, scale);
    *point = '.';
    return scale ? point + 1 + scale : point;
}

ALWAYS_INLINE uint8_t *spell_small_decimal(int64_t number, size_t scale, uint8_t *to)
{
    uint64_t size = magnitude_of(number);
    *to = '-';
    to += number < 0;
    if (scale == 0 || scale > 8)
        return insert_point(to, digits_put(size, to), scale);
    /* Money has two places, and dividing by a constant is several times faster. */
    uint64_t whole = scale == 2 ? size / 100 : size / power_of_ten(scale);
    to = digits_put(whole, to);
    *to = '.';
    return digits_put_last(size - whole * power_of_ten(scale), scale, to + 1);
}

static uint8_t *spell_big_decimal(span value, size_t scale, uint8_t *to)
{
    /* A value of varying width may repeat its sign any number of times. */
    uint8_t sign = value.size && value.data[0] >= 0x80 ? 0xff : 0, number[MAX_DECIMAL_BYTES + 1] = {0};
    while (value.size && value.data[0] == sign)
        value = span_from(value, 1);
    if (value.size < 8) {
        uint64_t word = sign ? UINT64_MAX : 0;
        for (size_t i = 0; i < value.size; i++)
            word = word << 8 | value.data[i];
        return spell_small_decimal((int64_t)word, scale, to);
    }
    size_t size = size_min(value.size, MAX_DECIMAL_BYTES) + 1, count = 0;
    for (size_t i = size, carry = sign & 1U; i-- > 0; carry >>= 8)
        number[i] = (uint8_t)(carry += i ? (size_t)(value.data[i - 1] ^ sign) : 0);
    uint64_t groups[SPELLING_BYTES / 8];
    for (bool is_left = true; is_left; count++) {
        uint64_t rest = 0;
        is_left = false;
        for (size_t i = 0; i < size; i++, rest %= EIGHT_DIGITS) {
            rest = rest << 8 | number[i];
            number[i] = (uint8_t)(rest / EIGHT_DIGITS);
            is_left |= number[i] != 0;
        }
        groups[count] = rest;
    }
    *to = '-';
    to += sign & 1;
    uint8_t *end = digits_put_short(groups[--count], to);
    while (count)
        end = digits_put_last(groups[--count], 8, end);
    return insert_point(to, end, scale);
}

/* Years here start in March, so that a leap day is the last, and repeat every 400. */
uint8_t *spell_date(int64_t days, uint8_t *to)
{
    int64_t rest, era = divide_down(days + 719468, 146097, &rest);
    uint32_t of_era = (uint32_t)rest,
             years = (of_era - of_era / 1460 + of_era / 36524 - of_era / 146096) / 365;
    uint32_t of_year = of_era - (365 * years + years / 4 - years / 100), months = (5 * of_year + 2) / 153;
    uint32_t day = of_year - (153 * months + 2) / 5 + 1, month = months < 10 ? months + 3 : months - 9;
    int64_t year = era * 400 + years + (month <= 2);
    *to = '-';
    to += year < 0;
    uint64_t size = magnitude_of(year);
    to = size < 10000 ? digits_put_last(size, 4, to) : digits_put(size, to);
    digits_put_last(month * 1000 + day, 6, to);
    to[0] = to[3] = '-';
    return to + 6;
}

uint8_t *spell_clock(uint64_t seconds, uint32_t nanoseconds, uint8_t *to)
{
    uint64_t hours = seconds / 3600;
    to = hours < 100 ? digits_put_last(hours, 2, to) : digits_put(hours, to);
    digits_put_last(seconds / 60 % 60 * 1000 + seconds % 60, 6, to);
    to[0] = to[3] = ':';
    uint8_t *end = put_fraction(nanoseconds / 10, to + 6), *last = to + 6 + NANOSECOND_DIGITS;
    *last = (uint8_t)('0' + nanoseconds % 10);
    return *last == '0' ? end : last + 1;
}

uint8_t *spell_moment(int64_t seconds, uint32_t nanoseconds, uint8_t *to)
{
    int64_t of_day;
    to = spell_date(divide_down(seconds, SECONDS_PER_DAY, &of_day), to);
    *to = 'T';
    return spell_clock((uint64_t)of_day, nanoseconds, to + 1);
}

static uint8_t *spell_time(const column_type *type, span value, uint8_t *to)
{
    int64_t units = (int64_t)load_u64(value.data), rest, seconds;
    if (type->kind == TYPE_INT96) {
        int64_t days = value_signed((span){value.data + 8, 4}) - JULIAN_DAY_OF_1970;
        /* Spark counts microseconds from the first Julian day, and lets the furthest dates wrap. */
        int64_t nanoseconds;
        uint64_t microseconds = (uint64_t)days * SECONDS_PER_DAY * power_of_ten(6) +
                                (uint64_t)divide_down(units, 1000, &nanoseconds);
        seconds = divide_down((int64_t)microseconds, (int64_t)power_of_ten(6), &rest);
        return spell_moment(seconds, (uint32_t)(1000 * rest + nanoseconds), to);
    }
    seconds = divide_down(value_signed(value), (int64_t)power_of_ten(type->scale), &rest);
    uint32_t nanoseconds = (uint32_t)((uint64_t)rest * power_of_ten(NANOSECOND_DIGITS - (size_t)type->scale));
    if (type->kind == TYPE_TIME) {
        *to = '-';
        return spell_clock(magnitude_of(seconds), nanoseconds, to + (seconds < 0));
    }
    to = spell_moment(seconds, nanoseconds, to);
    *to = 'Z';
    return to + type->is_utc;
}

static uint8_t *spell_uuid(span value, uint8_t *to)
{
    for (size_t i = 0; i < value.size; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0)
            *to++ = '-';
        *to++ = (uint8_t) "0123456789abcdef"[value.data[i] >> 4];
        *to++ = (uint8_t) "0123456789abcdef"[value.data[i] & 15];
    }
    return to;
}

ALWAYS_INLINE uint8_t *spell(type_kind kind, const column_type *type, span value, uint8_t *to)
{
    switch (kind) {
    case TYPE_BOOL:
        memcpy(to, value.data[0] ? "true " : "false", sizeof "false");
        return to + 5 - (value.data[0] != 0);
    case TYPE_INT:
        return digits_put_signed(value_signed(value), to);
    case TYPE_UINT:
        return digits_put(load_u64(value.data) & word_inside(value.size), to);
    case TYPE_FLOAT:
        return spell_any_float(value, to);
    case TYPE_DECIMAL:
        return type->is_big_endian ? spell_big_decimal(value, type->scale, to)
                                   : spell_small_decimal(value_signed(value), type->scale, to);
    case TYPE_DATE:
        return spell_date(value_signed(value), to);
    case TYPE_UUID:
        return spell_uuid(value, to);
    default:
        return spell_time(type, value, to);
    }
}

ALWAYS_INLINE void spell_all(type_kind kind, const column_type *type, span *values, size_t count, arena *made)
{
    enum { AT_ONCE = 64 };
    for (size_t done = 0; done < count; done += AT_ONCE) {
        size_t some = size_min(count - done, AT_ONCE);
        uint8_t *to = arena_room(made, some * SPELLING_BYTES);
        for (span *value = values + done; value < values + done + some; value++) {
            if (!value->data)
                continue;
            uint8_t *start = to;
            to = spell(kind, type, *value, to);
            *value = (span){start, (size_t)(to - start)};
        }
        made->next = to;
    }
}

ROW_LOOP void values_spell(const column_type *type, span *values, size_t count, arena *made)
{
    if (type->kind == TYPE_JSON)
        json_values_text(values, count, made);
    else if (type->kind == TYPE_INT)
        spell_all(TYPE_INT, type, values, count, made);
    else if (type->kind == TYPE_FLOAT)
        spell_all(TYPE_FLOAT, type, values, count, made);
    else if (!type_is_bytes(type->kind))
        spell_all(type->kind, type, values, count, made);
}

void values_as_text(const column_type *type, span *values, size_t count, arena *made)
{
    values_spell(type, values, count, made);
    for (span *value = values; value < values + count; value++)
        value->data = value->data ? value->data : no_bytes;
}
