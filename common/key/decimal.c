#include "common/key/decimal.h"

#include <endian.h>

enum { LONG_COUNT = 0x70, NEGATIVE_END = 0xff };

ALWAYS_INLINE span leading_digits(span text)
{
    for (size_t at = 0;; at += 8) {
        uint64_t digits = word_between(load_u64(text.data + at), '0', '9') & word_inside(text.size - at);
        if (digits != EACH_BYTE(0x80))
            return (span){text.data, at + (size_t)__builtin_ctzll(digits ^ EACH_BYTE(0x80)) / 8};
    }
}

/* A digit takes four bits and is stored plus one, so that the zero after an odd count sorts first. */
ALWAYS_INLINE uint8_t *pack_digits(span digits, uint8_t *to)
{
    for (size_t at = 0; at < digits.size; at += 8) {
        uint64_t word = (load_u64(digits.data + at) & EACH_BYTE(0x0f)) + EACH_BYTE(1);
        word &= word_inside(digits.size - at);
        store_u64(to + at / 2, decimal_pair_up(word));
    }
    return to + (digits.size + 1) / 2;
}

ALWAYS_INLINE uint8_t *pack_count(size_t count, uint8_t *to)
{
    *to++ = (uint8_t)(DECIMAL_POSITIVE + size_min(count, LONG_COUNT));
    if (LIKELY(count < LONG_COUNT))
        return to;
    uint32_t long_count = htobe32((uint32_t)count);
    return mempcpy(to, &long_count, sizeof long_count);
}

uint8_t *decimal_pack(span text, uint8_t *to)
{
    bool negative = text.size && text.data[0] == '-';
    text = span_from(text, negative || (text.size && text.data[0] == '+'));
    span whole = leading_digits(text), fraction = {text.data, 0};
    if (whole.size < text.size) {
        if (text.data[whole.size] != '.')
            return NULL;
        fraction = leading_digits(span_from(text, whole.size + 1));
        if (whole.size + 1 + fraction.size < text.size)
            return NULL;
    }
    if (!whole.size && !fraction.size)
        return NULL;
    while (whole.size && whole.data[0] == '0')
        whole = span_from(whole, 1);
    while (fraction.size && fraction.data[fraction.size - 1] == '0')
        fraction.size--;
    uint8_t *end = pack_digits(fraction, pack_digits(whole, pack_count(whole.size, to)));
    if (negative && (whole.size || fraction.size)) {
        for (; to < end; to += 8)
            store_u64(to, ~load_u64(to));
        *end++ = NEGATIVE_END;
    }
    return end;
}

bool decimal_could_be_packed(span packed)
{
    return packed.size &&
           (packed.data[0] >= DECIMAL_POSITIVE || packed.data[packed.size - 1] == NEGATIVE_END);
}

static uint8_t *unpack_digits(span packed, uint8_t inversion, uint8_t *to)
{
    for (size_t i = 0; i < 2 * packed.size; i++) {
        unsigned stored = (unsigned)(packed.data[i / 2] ^ inversion) >> (i % 2 ? 0 : 4) & 0x0f;
        if (stored)
            *to++ = (uint8_t)('0' + stored - 1);
    }
    return to;
}

uint8_t *decimal_unpack(span packed, uint8_t *to)
{
    if (!packed.size)
        return to;
    uint8_t inversion = packed.data[0] < DECIMAL_POSITIVE ? 0xff : 0;
    if (inversion) {
        *to++ = '-';
        packed.size -= packed.data[packed.size - 1] == NEGATIVE_END;
    }
    size_t count = (size_t)(packed.data[0] ^ inversion) - DECIMAL_POSITIVE, at = 1;
    if (count >= LONG_COUNT)
        for (count = 0; at <= sizeof(uint32_t) && at < packed.size; at++)
            count = count << 8 | (packed.data[at] ^ inversion);
    span digits = span_from(packed, at);
    span whole = {digits.data, size_min((count + 1) / 2, digits.size)};
    if (!count)
        *to++ = '0';
    to = unpack_digits(whole, inversion, to);
    if (whole.size < digits.size)
        *to++ = '.';
    return unpack_digits(span_from(digits, whole.size), inversion, to);
}
