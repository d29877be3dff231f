#include "format/parquet/write/packing.h"

#include "common/base/word.h"
#include "format/parquet/thrift.h"

enum { OCTET = 8, MOST_PACKED_VALUES = 4096, MINIBLOCK = 32, MINIBLOCKS = 4, BLOCK = MINIBLOCK * MINIBLOCKS };
/* One store takes this many bits, wherever in a byte they start. */
enum { STORED_BITS = 56 };

typedef struct {
    uint8_t *to;
    uint64_t held;
    unsigned held_bits;
} bit_writer;

ALWAYS_INLINE void put_bits(bit_writer *out, uint64_t value, unsigned width)
{
    out->held |= value << out->held_bits;
    out->held_bits += width;
    store_u64(out->to, out->held);
    out->to += out->held_bits / 8;
    out->held >>= out->held_bits & ~7U;
    out->held_bits %= 8;
}

/* Joining neighbours first shortens the chain of steps that wait for each other. */
#define PACK_BY(out, values, count, width, each)                                                             \
    for (size_t at = 0; at < (count); at += (each)) {                                                        \
        uint64_t word = 0;                                                                                   \
        for (unsigned k = 0; k < (each); k++)                                                                \
            word |= (uint64_t)(values)[at + k] << k * (width);                                               \
        put_bits(out, word, (each) * (width));                                                               \
    }

/* `count` is a multiple of 8. */
ALWAYS_INLINE uint8_t *pack_narrow(const uint32_t *values, size_t count, unsigned width, uint8_t *to)
{
    bit_writer out = {0};
    out.to = to;
    if (8 * width <= STORED_BITS)
        PACK_BY(&out, values, count, width, 8)
    else if (4 * width <= STORED_BITS)
        PACK_BY(&out, values, count, width, 4)
    else if (2 * width <= STORED_BITS)
        PACK_BY(&out, values, count, width, 2)
    else
        PACK_BY(&out, values, count, width, 1)
    return out.to;
}

uint8_t *pack_run(uint32_t value, size_t count, unsigned width, uint8_t *to)
{
    to = varint_write(to, count << 1);
    store_u64(to, value);
    return to + (width + 7) / 8;
}

ALWAYS_INLINE bool starts_run(const uint32_t *values, size_t left, size_t least)
{
    if (left < least || values[0] != values[least - 1])
        return false;
    uint32_t differences = 0;
    for (size_t i = 0; i < least; i++)
        differences |= values[i] ^ values[0];
    return !differences;
}

ROW_LOOP uint8_t *pack_hybrid(const uint32_t *values, size_t count, unsigned width, uint8_t *to)
{
    /* A shorter run saves less than its header and the next one's cost. */
    size_t least_run = width < 4 ? 4 * OCTET : OCTET;
    for (size_t some; count; values += some, count -= some) {
        if (starts_run(values, count, least_run)) {
            for (some = least_run; some < count && values[some] == values[0];)
                some++;
            to = pack_run(values[0], some, width, to);
            continue;
        }
        some = OCTET;
        while (some < size_min(count, MOST_PACKED_VALUES) &&
               !starts_run(values + some, count - some, least_run))
            some += OCTET;
        to = varint_write(to, some / OCTET << 1 | 1);
        some = size_min(some, count);
        size_t whole = some - some % OCTET;
        to = pack_narrow(values, whole, width, to);
        if (whole < some) {
            uint32_t last[OCTET] = {0};
            memcpy(last, values + whole, (some - whole) * sizeof *last);
            to = pack_narrow(last, OCTET, width, to);
        }
    }
    return to;
}

ALWAYS_INLINE int64_t value_at(const uint8_t *values, size_t index, size_t width_bytes)
{
    int32_t narrow;
    memcpy(&narrow, values + index * width_bytes, sizeof narrow);
    return width_bytes == sizeof narrow ? narrow : (int64_t)load_u64(values + index * width_bytes);
}

ALWAYS_INLINE uint8_t *pack_miniblock(const int64_t *deltas, int64_t least, uint8_t *width_byte, uint8_t *to)
{
    uint64_t all = 0;
    uint32_t narrow[MINIBLOCK];
    for (size_t i = 0; i < MINIBLOCK; i++) {
        all |= (uint64_t)deltas[i] - (uint64_t)least;
        narrow[i] = (uint32_t)((uint64_t)deltas[i] - (uint64_t)least);
    }
    unsigned width = bits_needed(all);
    *width_byte = (uint8_t)width;
    if (width <= 32)
        return width ? pack_narrow(narrow, MINIBLOCK, width, to) : to;
    bit_writer out = {to, 0, 0};
    for (size_t i = 0; i < MINIBLOCK; i++) {
        put_bits(&out, narrow[i], 32);
        put_bits(&out, ((uint64_t)deltas[i] - (uint64_t)least) >> 32, width - 32);
    }
    return out.to;
}

/* The differences between `count` values and the one before them. They wrap as the column's type does. */
ALWAYS_INLINE uint8_t *pack_block(const uint8_t *before, size_t count, uint8_t *to, size_t width_bytes)
{
    int64_t deltas[BLOCK], least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t delta =
            (uint64_t)value_at(before, i + 1, width_bytes) - (uint64_t)value_at(before, i, width_bytes);
        deltas[i] = width_bytes == sizeof(int32_t) ? (int32_t)delta : (int64_t)delta;
        least = deltas[i] < least ? deltas[i] : least;
    }
    for (size_t i = count; i < BLOCK; i++)
        deltas[i] = least;
    uint8_t *widths = varint_write(to, zigzag_encode(least));
    memset(widths, 0, MINIBLOCKS);
    to = widths + MINIBLOCKS;
    for (size_t i = 0; i * MINIBLOCK < count; i++)
        to = pack_miniblock(deltas + i * MINIBLOCK, least, widths + i, to);
    return to;
}

ROW_LOOP uint8_t *pack_differences(const uint8_t *values, size_t count, size_t width_bytes, uint8_t *to)
{
    to = varint_write(varint_write(varint_write(to, BLOCK), MINIBLOCKS), count);
    to = varint_write(to, count ? zigzag_encode(value_at(values, 0, width_bytes)) : 0);
    for (size_t done = 1; done < count; done += BLOCK) {
        const uint8_t *before = values + (done - 1) * width_bytes;
        size_t some = size_min(count - done, BLOCK);
        to = width_bytes == sizeof(int32_t) ? pack_block(before, some, to, sizeof(int32_t))
                                            : pack_block(before, some, to, sizeof(int64_t));
    }
    return to;
}
