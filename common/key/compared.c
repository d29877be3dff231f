#include "common/key/compared.h"

#include <arpa/inet.h>
#include <endian.h>

/* From one to eight digits. */
ALWAYS_INLINE bool read_digits(const uint8_t *text, size_t count, uint64_t *value)
{
    uint64_t word = (load_u64(text) ^ EACH_BYTE('0')) << 8 * (8 - count);
    bool are_digits = !((word | (word + EACH_BYTE(6))) & EACH_BYTE(0xf0));
    word = (word * (10 * 256 + 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 * 65536 + 1) >> 16) & 0x0000ffff0000ffff;
    *value = word * (10000 * ((uint64_t)1 << 32) + 1) >> 32;
    return are_digits;
}

static const uint64_t powers_of_ten[9] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};

/* From one to 18 digits. */
ALWAYS_INLINE bool read_integer(span text, uint64_t *value)
{
    if (text.size - 1 >= 18)
        return false;
    size_t at = (text.size - 1) % 8 + 1;
    bool ok = read_digits(text.data, at, value);
    for (uint64_t more; at < text.size; at += 8) {
        ok &= read_digits(text.data + at, 8, &more);
        *value = *value * powers_of_ten[8] + more;
    }
    return ok;
}

static uint8_t *read_other_number(span text, uint8_t *to)
{
    bool is_negative = text.size && text.data[0] == '-';
    span digits = span_from(text, is_negative);
    const uint8_t *point = memchr(digits.data, '.', digits.size);
    size_t before = point ? (size_t)(point - digits.data) : digits.size,
           after = digits.size - before - !!point;
    uint64_t whole, fraction = 0;
    if (!read_integer((span){digits.data, before}, &whole) ||
        (point && !read_integer((span){point + 1, after}, &fraction)))
        return ordinal_put_decimal(text, 1, 0, to);
    for (size_t missing = 18 - after, step; missing; missing -= step)
        fraction *= powers_of_ten[step = size_min(missing, 8)];
    if (!is_negative)
        return ordinal_put((int64_t)whole, fraction, to);
    return ordinal_put(-(int64_t)whole - (fraction != 0), fraction ? ORDINAL_FRACTION_ONE - fraction : 0, to);
}

ALWAYS_INLINE uint8_t *read_number(span text, uint8_t *to)
{
    uint64_t value;
    return LIKELY(read_integer(text, &value)) ? ordinal_put((int64_t)value, 0, to)
                                              : read_other_number(text, to);
}

/* A part with a leading zero is refused, since some programs read it as octal. */
ALWAYS_INLINE uint8_t *read_ipv4(span text, uint8_t *to)
{
    uint64_t address = 0, number;
    size_t at = 0;
    for (int part = 0; part < 4; part++) {
        uint64_t digits = word_between(load_u64(text.data + at), '0', '9') & word_inside(text.size - at);
        size_t count = (size_t)__builtin_ctzll(~(digits & 0x808080) & EACH_BYTE(0x80)) / 8;
        if (!count)
            return NULL;
        read_digits(text.data + at, count, &number);
        bool is_padded = (count > 1) & (text.data[at] == '0');
        at += count;
        if (is_padded || number > UINT8_MAX ||
            (part < 3 ? at == text.size || text.data[at++] != '.' : at != text.size))
            return NULL;
        address = address << 8 | number;
    }
    return ordinal_put((int64_t)address, 0, to);
}

static uint8_t *read_ipv6(span text, uint8_t *to)
{
    char terminated[INET6_ADDRSTRLEN];
    uint8_t address[16], digits[39];
    if (text.size >= sizeof terminated || memchr(text.data, 0, text.size))
        return NULL;
    *(char *)mempcpy(terminated, text.data, text.size) = 0;
    if (inet_pton(AF_INET6, terminated, address) != 1)
        return NULL;
    enum { DIGITS_AT_ONCE = 13 };
    const uint64_t divisor = powers_of_ten[8] * powers_of_ten[DIGITS_AT_ONCE - 8];
    ordinal_head rest = ordinal_head_of((span){address, sizeof address});
    for (size_t at = sizeof digits; at; rest /= divisor)
        for (uint64_t low = (uint64_t)(rest % divisor), i = 0; i < DIGITS_AT_ONCE; i++, low /= 10)
            digits[--at] = (uint8_t)('0' + low % 10);
    uint8_t made[sizeof digits + 32], *end = ordinal_put_decimal((span){digits, sizeof digits}, 1, 0, made);
    return mempcpy(to, made, (size_t)(end - made));
}

ALWAYS_INLINE value_kind read_time(const value_rules *rules, span text, uint8_t **to)
{
    moment read;
    uint8_t *end;
    if (UNLIKELY(rules->time_format.size) && value_rules_count_seconds(rules) &&
        (end = read_number(text, *to))) {
        *to = end;
        return KIND_TIME;
    }
    if (!(rules->time_format.size ? value_rules_read_time(rules, text, &read) : moment_read_iso(text, &read)))
        return KIND_NONE;
    read.seconds -= read.has_date && !read.has_offset ? rules->zone_seconds : 0;
    *to = ordinal_put(read.seconds, read.nanoseconds * (ORDINAL_FRACTION_ONE / 1000000000), *to);
    return !read.has_date                       ? KIND_TIME_OF_DAY
           : read.has_offset || rules->has_zone ? KIND_TIME
                                                : KIND_LOCAL_TIME;
}

ALWAYS_INLINE uint8_t *read_as(const value_rules *rules, value_kind kind, span text, uint8_t *to)
{
    if (UNLIKELY(text.size > MAX_COMPARED_BYTES))
        return NULL;
    if (kind == KIND_NUMBER)
        return read_number(text, to);
    if (kind == KIND_ADDRESS) {
        uint8_t *end = read_ipv4(text, to);
        return end ? end : read_ipv6(text, to);
    }
    if (kind == KIND_TEXT)
        return ordinal_put_text(text, to);
    return kind != KIND_NONE && read_time(rules, text, &to) == kind ? to : NULL;
}

uint8_t *compared_read(const value_rules *rules, value_kind kind, span text, uint8_t *to)
{
    return read_as(rules, kind, kind == KIND_TEXT ? text : span_trim_spaces(text), to);
}

ALWAYS_INLINE size_t read_all(const value_rules *rules, const null_spellings *nulls, span *values,
                              size_t count, arena *made, value_kind kind)
{
    bool may_read_as_value = nulls->count || kind == KIND_TEXT;
    for (size_t i = 0; i < count; i++) {
        span text = values[i];
        uint8_t *to = arena_room(made, MAX_ORDINAL_BYTES);
        uint8_t *end = may_read_as_value && value_is_null(nulls, text) ? to : read_as(rules, kind, text, to);
        if (UNLIKELY(!end) && !(end = value_is_null(nulls, text) ? to : compared_read(rules, kind, text, to)))
            return i;
        values[i] = (span){to, (size_t)(end - to)};
        made->next = end;
    }
    return count;
}

ROW_LOOP size_t compared_read_all(const value_rules *rules, const null_spellings *nulls, value_kind kind,
                                  span *values, size_t count, arena *made)
{
    return kind == KIND_NUMBER ? read_all(rules, nulls, values, count, made, KIND_NUMBER)
                               : read_all(rules, nulls, values, count, made, kind);
}

value_kind compared_kind(const value_rules *rules, span text)
{
    /* Times come first, since a --time-format may be all digits. */
    static const value_kind kinds[] = {KIND_LOCAL_TIME, KIND_TIME, KIND_TIME_OF_DAY, KIND_NUMBER,
                                       KIND_ADDRESS};
    uint8_t scratch[MAX_ORDINAL_BYTES];
    if (rules->as_text)
        return KIND_TEXT;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (compared_read(rules, kinds[i], text, scratch))
            return kinds[i];
    return KIND_NONE;
}

const char *compared_kind_name(value_kind kind)
{
    static const char *const names[KIND_COUNT] = {[KIND_NONE] = "a number, a time or an address",
                                                  [KIND_NUMBER] = "a number",
                                                  [KIND_LOCAL_TIME] = "a time with no offset",
                                                  [KIND_TIME] = "a time with an offset",
                                                  [KIND_TIME_OF_DAY] = "a time of day",
                                                  [KIND_ADDRESS] = "an address",
                                                  [KIND_TEXT] = "text"};
    return names[kind];
}

bool compared_kinds_meet(value_kind a, value_kind b)
{
    return a == b || (1U << a | 1U << b) == COUNTED_KINDS;
}
