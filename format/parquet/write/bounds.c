#include "format/parquet/write/bounds.h"

#include "common/base/word.h"

static bounds known(span least, span most)
{
    bounds found = {true, {.size = least.size, .is_exact = true}, {.size = most.size, .is_exact = true}};
    memcpy(found.least.data, least.data, least.size);
    memcpy(found.most.data, most.data, most.size);
    return found;
}

/* Flipping these bits of a value, and all of a negative float's, gives a number that is in its order. */
ALWAYS_INLINE uint64_t in_order(uint64_t bits, uint64_t sign, bool is_float)
{
    return bits ^ (is_float && bits & sign ? sign | (sign - 1) : sign);
}

ALWAYS_INLINE void find_range(const column_values *column, uint64_t sign, uint64_t *range, bool is_float,
                              size_t width)
{
    uint64_t least = UINT64_MAX, most = 0;
    const uint8_t *data = column->data->data;
    for (size_t i = 0, count = column->count; i < count; i++) {
        uint64_t bits = width == 8   ? ((const uint64_t *)data)[i]
                        : width == 4 ? ((const uint32_t *)data)[i]
                        : width == 2 ? ((const uint16_t *)data)[i]
                                     : data[i];
        bits = in_order(bits, sign, is_float);
        least = bits < least ? bits : least;
        most = bits > most ? bits : most;
    }
    range[0] = least;
    range[1] = most;
}

static uint64_t infinity_of(size_t width)
{
    return width == 8 ? 0x7ff0000000000000 : width == 4 ? 0x7f800000 : 0x7c00;
}

uint64_t bounds_count_nans(const column_values *column)
{
    size_t width = column->type->width;
    uint64_t nans = 0, magnitude = word_inside(width) >> 1;
    for (size_t i = 0; i < column->count; i++)
        nans += (load_u64(column->data->data + i * width) & magnitude) > infinity_of(width);
    return nans;
}

ROW_LOOP static bounds bounds_of_numbers(const column_values *column)
{
    type_kind kind = column->type->kind;
    size_t width = column->type->width;
    bool is_float = kind == TYPE_FLOAT;
    uint64_t sign = kind == TYPE_UINT || kind == TYPE_BOOL ? 0 : (uint64_t)1 << (8 * width - 1), range[2];
    if (width == 8)
        find_range(column, sign, range, is_float, 8);
    else if (width == 4)
        find_range(column, sign, range, is_float, 4);
    else
        find_range(column, sign, range, is_float, width);
    for (int end = 0; end < 2; end++) {
        range[end] ^= is_float && !(range[end] & sign) ? sign | (sign - 1) : sign;
        /* Readers disagree on where NaN lies, and some would skip it for any bounds. */
        if (is_float && (range[end] & ~sign) > infinity_of(width))
            return (bounds){0};
        if (is_float && !(range[end] & ~sign))
            range[end] = end ? 0 : sign;
    }
    return known((span){(uint8_t *)&range[0], width}, (span){(uint8_t *)&range[1], width});
}

static int compare_decimals(span a, span b)
{
    bool is_negative = a.size && a.data[0] >= 0x80;
    if (is_negative != (b.size && b.data[0] >= 0x80))
        return is_negative ? -1 : 1;
    for (size_t left = size_max(a.size, b.size); left; left--) {
        int filler = is_negative ? 0xff : 0;
        int order = (left <= a.size ? a.data[a.size - left] : filler) -
                    (left <= b.size ? b.data[b.size - left] : filler);
        if (order)
            return order;
    }
    return 0;
}

ALWAYS_INLINE uint64_t head_of(span value)
{
    return __builtin_bswap64(load_u64(value.data) & word_inside(value.size));
}

/* A string is cut between characters, and a bound above it must still be UTF-8. */
static bounds shortened(span least, span most, bool is_string)
{
    bool is_exact[2] = {least.size <= BOUND_BYTES, most.size <= BOUND_BYTES};
    least.size = size_min(least.size, BOUND_BYTES);
    while (!is_exact[0] && is_string && least.size && (least.data[least.size] & 0xc0) == 0x80)
        least.size--;
    most.size = size_min(most.size, BOUND_BYTES);
    while (!is_exact[1] && most.size && most.data[most.size - 1] >= (is_string ? 0x7f : 0xff))
        most.size--;
    bounds found = known(least, most);
    found.are_known = is_exact[1] || most.size;
    if (!is_exact[1] && most.size)
        found.most.data[most.size - 1]++;
    found.least.is_exact = is_exact[0];
    found.most.is_exact = is_exact[1];
    return found;
}

ROW_LOOP static bounds bounds_of_bytes(const column_values *column)
{
    const uint32_t *sizes = column_values_sizes(column), width = column->type->width;
    bool is_decimal = column->type->kind == TYPE_DECIMAL;
    int (*compare)(span, span) = is_decimal ? compare_decimals : span_compare;
    span value = {column->data->data, width ? width : sizes[0]}, least = value, most = value;
    uint64_t least_head = head_of(value), most_head = least_head;
    for (size_t i = 1; i < column->count; i++) {
        value = (span){value.data + value.size, width ? width : sizes[i]};
        uint64_t head = head_of(value);
        if (UNLIKELY(is_decimal || head <= least_head) && compare(value, least) < 0) {
            least = value;
            least_head = head;
        } else if (UNLIKELY(is_decimal || head >= most_head) &&
                   ((!is_decimal && head > most_head) || compare(value, most) > 0)) {
            most = value;
            most_head = head;
        }
    }
    /* A bound must be a value of its type, which a part of a JSON or BSON document is not. */
    if ((is_decimal || width || column->type->note) && size_max(least.size, most.size) > BOUND_BYTES)
        return (bounds){0};
    return shortened(least, most, column->type->kind == TYPE_STRING);
}

bounds bounds_of(const column_values *column)
{
    const column_type *type = column->type;
    bool is_interval = type->kind == TYPE_BINARY && type->width && type->note;
    if (!column->count || type->kind == TYPE_INT96 || type->kind == TYPE_NULL || is_interval)
        return (bounds){0};
    bool is_bytes =
        !type->width || type->kind == TYPE_BINARY || type->kind == TYPE_UUID || type->is_big_endian;
    return is_bytes ? bounds_of_bytes(column) : bounds_of_numbers(column);
}
