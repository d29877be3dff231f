#include "format/parquet/thrift.h"

enum { MOST_DEPTH = 32, LONG_LIST = 15 };

void thrift_require(thrift_reader *in, bool condition)
{
    if (!condition)
        *in = (thrift_reader){.rest = {in->rest.data, 0}, .has_failed = true};
}

static span take(thrift_reader *in, uint64_t size)
{
    thrift_require(in, size <= in->rest.size);
    span taken = {in->rest.data, in->has_failed ? 0 : size};
    in->rest = span_from(in->rest, taken.size);
    return taken;
}

static uint8_t take_byte(thrift_reader *in)
{
    span byte = take(in, 1);
    return byte.size ? byte.data[0] : 0;
}

uint64_t thrift_varint(thrift_reader *in, uint64_t most)
{
    uint64_t value = 0;
    uint8_t byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
        byte = take_byte(in);
        value |= (uint64_t)(byte & 0x7f) << shift;
    }
    thrift_require(in, !(byte & 0x80) && value <= most);
    return in->has_failed ? 0 : value;
}

span thrift_bytes(thrift_reader *in)
{
    return take(in, thrift_varint(in, UINT32_MAX));
}

bool thrift_next_field(thrift_reader *in, thrift_field *field)
{
    uint8_t head = take_byte(in);
    field->type = head & 0xf;
    if (field->type == THRIFT_STOP)
        return false;
    field->id = head >> 4 ? field->id + (head >> 4) : zigzag_decode(thrift_varint(in, UINT16_MAX));
    return !in->has_failed;
}

static size_t take_list(thrift_reader *in, thrift_type *type)
{
    uint8_t head = take_byte(in);
    *type = head & 0xf;
    uint64_t count = head >> 4 == LONG_LIST ? thrift_varint(in, UINT32_MAX) : head >> 4;
    thrift_require(in, count <= in->rest.size);
    return in->has_failed ? 0 : count;
}

/* In a list, a flag takes a byte. */
static thrift_type as_item(thrift_type type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_BYTE : type;
}

static void skip_value(thrift_reader *in, thrift_type type, unsigned depth) // NOLINT(misc-no-recursion)
{
    thrift_require(in, depth < MOST_DEPTH && type != THRIFT_STOP && type <= THRIFT_UUID);
    if (in->has_failed)
        return;
    if (type == THRIFT_BYTE || type == THRIFT_DOUBLE || type == THRIFT_UUID) {
        take(in, type == THRIFT_BYTE ? 1 : type == THRIFT_DOUBLE ? 8 : 16);
    } else if (type >= THRIFT_I16 && type <= THRIFT_I64) {
        thrift_varint(in, UINT64_MAX);
    } else if (type == THRIFT_BINARY) {
        thrift_bytes(in);
    } else if (type == THRIFT_LIST || type == THRIFT_SET) {
        thrift_type item;
        for (size_t left = take_list(in, &item); left && !in->has_failed; left--)
            skip_value(in, as_item(item), depth + 1);
    } else if (type == THRIFT_MAP) {
        uint64_t left = 2 * thrift_varint(in, UINT32_MAX);
        for (unsigned types = left ? take_byte(in) : 0; left && !in->has_failed; left--)
            skip_value(in, as_item(left % 2 ? types & 0xf : types >> 4), depth + 1);
    } else if (type == THRIFT_STRUCT) {
        for (thrift_field field = {0}; thrift_next_field(in, &field);)
            skip_value(in, field.type, depth + 1);
    }
}

void thrift_skip(thrift_reader *in, const thrift_field *field)
{
    skip_value(in, field->type, 0);
}

int64_t thrift_integer(thrift_reader *in, const thrift_field *field)
{
    thrift_require(in, field->type >= THRIFT_BYTE && field->type <= THRIFT_I64);
    return field->type == THRIFT_BYTE ? (int8_t)take_byte(in) : zigzag_decode(thrift_varint(in, UINT64_MAX));
}

uint64_t thrift_count(thrift_reader *in, const thrift_field *field, uint64_t most)
{
    int64_t value = thrift_integer(in, field);
    thrift_require(in, value >= 0 && (uint64_t)value <= most);
    return in->has_failed ? 0 : (uint64_t)value;
}

bool thrift_flag(thrift_reader *in, const thrift_field *field)
{
    thrift_require(in, field->type == THRIFT_TRUE || field->type == THRIFT_FALSE);
    return field->type == THRIFT_TRUE;
}

span thrift_binary(thrift_reader *in, const thrift_field *field)
{
    thrift_require(in, field->type == THRIFT_BINARY);
    return thrift_bytes(in);
}

thrift_field thrift_struct(thrift_reader *in, const thrift_field *field)
{
    thrift_require(in, field->type == THRIFT_STRUCT);
    return (thrift_field){0};
}

size_t thrift_struct_list(thrift_reader *in, const thrift_field *field)
{
    thrift_require(in, field->type == THRIFT_LIST);
    thrift_type item;
    size_t count = take_list(in, &item);
    thrift_require(in, !count || item == THRIFT_STRUCT);
    return in->has_failed ? 0 : count;
}

void thrift_add_varint(bytes *out, uint64_t value)
{
    uint8_t *start = bytes_reserve(out, VARINT_BYTES);
    bytes_grew(out, (size_t)(varint_write(start, value) - start));
}

void thrift_add_bytes(bytes *out, span value)
{
    thrift_add_varint(out, value.size);
    bytes_append(out, value);
}

static void add_byte(bytes *out, unsigned value)
{
    bytes_append(out, (span){&(uint8_t){(uint8_t)value}, 1});
}

static void put_field(thrift_writer *to, int id, thrift_type type)
{
    int step = id - to->last_id;
    add_byte(to->out, (step <= 15 ? (unsigned)step << 4 : 0) | type);
    if (step > 15)
        thrift_add_varint(to->out, zigzag_encode(id));
    to->last_id = id;
}

void thrift_put_integer(thrift_writer *to, int id, thrift_type type, int64_t value)
{
    put_field(to, id, type);
    if (type == THRIFT_BYTE)
        add_byte(to->out, (unsigned)value);
    else
        thrift_add_varint(to->out, zigzag_encode(value));
}

void thrift_put_flag(thrift_writer *to, int id, bool value)
{
    put_field(to, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_binary(thrift_writer *to, int id, span value)
{
    put_field(to, id, THRIFT_BINARY);
    thrift_add_bytes(to->out, value);
}

void thrift_put_list(thrift_writer *to, int id, thrift_type type, size_t count)
{
    put_field(to, id, THRIFT_LIST);
    add_byte(to->out, (unsigned)size_min(count, LONG_LIST) << 4 | type);
    if (count >= LONG_LIST)
        thrift_add_varint(to->out, count);
}

thrift_writer thrift_put_struct(thrift_writer *to, int id)
{
    put_field(to, id, THRIFT_STRUCT);
    return (thrift_writer){to->out, 0};
}

void thrift_end_struct(thrift_writer done)
{
    add_byte(done.out, THRIFT_STOP);
}
