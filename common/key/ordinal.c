/* A number's tail has all of it: its count of digits before the point, in four bytes, and then its digits. A
 * negative one has all that inverted, and an end mark. */
#include "common/key/ordinal.h"

#include <endian.h>
#include <stdlib.h>

enum { HEAD_DIGITS = 18, POINT_BYTES = 4, FACTOR_DIGITS = 9, NEGATIVE_END = 0xff, TEXT_IN_HEAD = 15 };
/* From here on the high word has only the count of digits, and the low word the first of them. */
#define WHOLE_LIMIT 9000000000000000000U
#define LARGEST_EXPONENT 999999999
#define POINT_BIAS ((int64_t)1 << 31)

/* 0.DIGITS times ten to the `point`. */
typedef struct {
    bool is_negative;
    int64_t point;
    const uint8_t *digits; /* each from 0 to 9, once `inversion` is undone */
    size_t count;
    uint8_t inversion;
} decimal;

static unsigned digit_at(const decimal *number, int64_t place)
{
    return place >= 0 && place < (int64_t)number->count ? (number->digits[place] ^ number->inversion) & 0x0f
                                                        : 0;
}

static uint64_t digits_at(const decimal *number, int64_t place, int64_t count)
{
    uint64_t value = 0;
    for (int64_t i = 0; i < count; i++)
        value = value * 10 + digit_at(number, place + i);
    return value;
}

static bool take_sign(span *text)
{
    bool is_negative = text->size && text->data[0] == '-';
    *text = span_from(*text, is_negative || (text->size && text->data[0] == '+'));
    return is_negative;
}

static bool read_exponent(span text, int64_t *exponent)
{
    bool is_negative = take_sign(&text);
    *exponent = 0;
    for (size_t i = 0; i < text.size; i++) {
        unsigned digit = text.data[i] - (unsigned)'0';
        if (digit > 9 || (*exponent = *exponent * 10 + digit) > LARGEST_EXPONENT)
            return false;
    }
    *exponent = is_negative ? -*exponent : *exponent;
    return text.size;
}

/* The digits go to `room`, after FACTOR_DIGITS zeros. */
static bool read_decimal(span text, uint8_t *room, decimal *number)
{
    *number = (decimal){take_sign(&text), -1, memset(room, 0, FACTOR_DIGITS), FACTOR_DIGITS, 0};
    size_t at = 0;
    for (; at < text.size; at++) {
        unsigned digit = text.data[at] - (unsigned)'0';
        if (digit <= 9)
            room[number->count++] = (uint8_t)digit;
        else if (text.data[at] == '.' && number->point < 0)
            number->point = (int64_t)number->count;
        else
            break;
    }
    int64_t exponent = 0;
    if (at < text.size &&
        !((text.data[at] | 0x20) == 'e' && read_exponent(span_from(text, at + 1), &exponent)))
        return false;
    number->point = (number->point < 0 ? (int64_t)number->count : number->point) + exponent;
    return number->count > FACTOR_DIGITS;
}

static void drop_zeros(decimal *number)
{
    while (number->count && !number->digits[number->count - 1])
        number->count--;
    for (; number->count && !number->digits[0]; number->count--, number->point--)
        number->digits++;
}

/* The digits lie in the room, at or after their place in the tail. */
static uint8_t *put_with_tail(const decimal *number, uint64_t high, uint64_t low, uint8_t *to)
{
    uint8_t *tail = to + ORDINAL_HEAD_BYTES, *end = tail + POINT_BYTES + number->count;
    store_u64(to, htobe64(high));
    store_u64(to + 8, htobe64(low << ORDINAL_FRACTION_SHIFT | 1));
    memcpy(tail, &(uint32_t){htobe32((uint32_t)(number->point + POINT_BIAS))}, POINT_BYTES);
    memmove(tail + POINT_BYTES, number->digits, number->count);
    if (!number->is_negative)
        return end;
    for (; tail < end; tail++)
        *tail = (uint8_t) ~(*tail | (tail >= to + ORDINAL_HEAD_BYTES + POINT_BYTES ? 0x10 : 0));
    *end = NEGATIVE_END;
    return end + 1;
}

static uint8_t *put_decimal(const decimal *number, uint8_t *to)
{
    if (!number->count)
        return ordinal_put(0, 0, to);
    uint64_t whole = number->point <= HEAD_DIGITS + 1 ? digits_at(number, 0, number->point) : WHOLE_LIMIT;
    if (whole >= WHOLE_LIMIT) {
        uint64_t size = WHOLE_LIMIT + (uint64_t)number->point, first = digits_at(number, 0, HEAD_DIGITS);
        return number->is_negative
                   ? put_with_tail(number, ORDINAL_ZERO - size, ORDINAL_FRACTION_ONE - 1 - first, to)
                   : put_with_tail(number, ORDINAL_ZERO + size, first, to);
    }
    uint64_t fraction = digits_at(number, number->point, HEAD_DIGITS);
    bool has_more = (int64_t)number->count > number->point + HEAD_DIGITS;
    if (number->is_negative) { /* the head rounds down */
        fraction += has_more;
        whole = -(whole + (fraction != 0));
        fraction = fraction ? ORDINAL_FRACTION_ONE - fraction : 0;
    }
    return has_more ? put_with_tail(number, whole + ORDINAL_ZERO, fraction, to)
                    : ordinal_put((int64_t)whole, fraction, to);
}

uint8_t *ordinal_put_decimal(span text, uint32_t factor, int power, uint8_t *to)
{
    uint8_t *room = to + ORDINAL_HEAD_BYTES + POINT_BYTES;
    decimal number;
    if (!read_decimal(text, room, &number))
        return NULL;
    uint64_t carry = 0;
    for (size_t i = number.count; factor != 1 && i-- > 0; carry /= 10) {
        carry += (uint64_t)room[i] * factor;
        room[i] = (uint8_t)(carry % 10);
    }
    number.point += power;
    drop_zeros(&number);
    return put_decimal(&number, to);
}

uint8_t *ordinal_put_text(span text, uint8_t *to)
{
    size_t in_head = size_min(text.size, TEXT_IN_HEAD);
    memcpy(memset(to, 0, TEXT_IN_HEAD), text.data, in_head);
    to[TEXT_IN_HEAD] = (uint8_t)(2 * in_head + (text.size > in_head));
    return mempcpy(to + ORDINAL_HEAD_BYTES, text.data + in_head, text.size - in_head);
}

static bool is_in_range(__int128 whole)
{
    return whole > -(__int128)WHOLE_LIMIT && whole < (__int128)WHOLE_LIMIT;
}

static int64_t whole_of(ordinal_head head)
{
    return (int64_t)((uint64_t)(head >> 64) - ORDINAL_ZERO);
}

bool ordinal_head_sum(ordinal_head a, ordinal_head b, bool subtracts, ordinal_head *sum)
{
    const int64_t one = ORDINAL_FRACTION_ONE, sign = subtracts ? -1 : 1;
    int64_t fraction = (int64_t)((uint64_t)a >> ORDINAL_FRACTION_SHIFT) +
                       sign * (int64_t)((uint64_t)b >> ORDINAL_FRACTION_SHIFT);
    int64_t carry = (fraction >= one) - (fraction < 0);
    __int128 whole = whole_of(a) + sign * (__int128)whole_of(b) + carry;
    *sum = (ordinal_head)((uint64_t)whole + ORDINAL_ZERO) << 64 |
           (uint64_t)(fraction - carry * one) << ORDINAL_FRACTION_SHIFT | (a & 1);
    return !(b & 1) && is_in_range(whole_of(a)) && is_in_range(whole_of(b)) && is_in_range(whole);
}

enum { UNPACKED_DIGITS = 2 * HEAD_DIGITS + 1 };

static decimal decimal_of(span ordinal, uint8_t room[UNPACKED_DIGITS])
{
    ordinal_head head = ordinal_head_of(ordinal);
    bool is_negative = whole_of(head) < 0;
    if (ordinal.size > ORDINAL_HEAD_BYTES + POINT_BYTES) {
        span digits = span_from(ordinal, ORDINAL_HEAD_BYTES + POINT_BYTES);
        uint32_t point = (uint32_t)(be64toh(load_u64(ordinal.data + ORDINAL_HEAD_BYTES)) >> 32);
        return (decimal){is_negative, (int64_t)(is_negative ? ~point : point) - POINT_BIAS, digits.data,
                         digits.size - is_negative, is_negative ? 0xff : 0};
    }
    uint64_t whole = (uint64_t)whole_of(head), fraction = (uint64_t)head >> ORDINAL_FRACTION_SHIFT;
    if (is_negative) {
        whole = -whole - (fraction != 0);
        fraction = fraction ? ORDINAL_FRACTION_ONE - fraction : 0;
    }
    for (size_t i = UNPACKED_DIGITS; i-- > 0;) {
        uint64_t *rest = i > HEAD_DIGITS ? &fraction : &whole;
        room[i] = (uint8_t)(*rest % 10);
        *rest /= 10;
    }
    decimal number = {is_negative, HEAD_DIGITS + 1, room, UNPACKED_DIGITS, 0};
    drop_zeros(&number);
    return number;
}

/* Adds from the highest digit down, until the lower ones can no longer change the sign. */
int ordinal_sum_sign(const span terms[3], const int weights[3])
{
    enum { DECISIVE = 6 };
    uint8_t room[3][UNPACKED_DIGITS];
    decimal numbers[3];
    for (size_t i = 0; i < 3; i++)
        numbers[i] = decimal_of(terms[i], room[i]);
    int sum = 0;
    for (int64_t power = INT64_MAX; abs(sum) < DECISIVE;) {
        int64_t next = INT64_MIN;
        for (const decimal *number = numbers; number < numbers + 3; number++)
            if (number->count && number->point - (int64_t)number->count < power && number->point - 1 > next)
                next = number->point - 1;
        if (next == INT64_MIN)
            break;
        /* A sum of zero stays so across a gap, however wide. */
        power = sum || next >= power ? power - 1 : next;
        sum *= 10;
        for (size_t i = 0; i < 3; i++)
            sum += (numbers[i].is_negative ? -weights[i] : weights[i]) *
                   (int)digit_at(&numbers[i], numbers[i].point - 1 - power);
    }
    return (sum > 0) - (sum < 0);
}
