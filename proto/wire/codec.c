#include "proto/wire/codec.h"

#include <msgpack.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "codec_store() and batch indexes assume it");

static int write_output(void *output, const char *data, size_t size)
{
    bytes_append(output, (span){(const uint8_t *)data, size});
    return 0;
}

static msgpack_packer packer_for(codec *wire)
{
    msgpack_packer packer;
    msgpack_packer_init(&packer, &wire->output, write_output);
    return packer;
}

/* Only unsigned numbers and bins reach the library: it would reserve room for any array's declared count. */
static bool is_flat(uint8_t marker)
{
    return marker <= 0x7f || (marker >= 0xc4 && marker <= 0xc6) || (marker >= 0xcc && marker <= 0xcf);
}

/* A bin that this returns points into the input. */
static msgpack_object read_value(codec *wire, msgpack_object_type type)
{
    msgpack_unpacked value;
    msgpack_unpacked_init(&value);
    size_t used = 0;
    wire->ok = wire->ok && wire->input.size && is_flat(wire->input.data[0]) &&
               msgpack_unpack_next(&value, (const char *)wire->input.data, wire->input.size, &used) ==
                   MSGPACK_UNPACK_SUCCESS &&
               value.data.type == type;
    msgpack_object object = value.data;
    msgpack_unpacked_destroy(&value);
    if (wire->ok)
        wire->input = span_from(wire->input, used);
    return object;
}

uint64_t codec_number(codec *wire, uint64_t value, uint64_t limit)
{
    if (!wire->reading) {
        msgpack_packer packer = packer_for(wire);
        msgpack_pack_uint64(&packer, value);
        return value;
    }
    msgpack_object number = read_value(wire, MSGPACK_OBJECT_POSITIVE_INTEGER);
    wire->ok = wire->ok && number.via.u64 <= limit;
    return wire->ok ? number.via.u64 : 0;
}

void codec_store(const codec *wire, void *member, size_t member_bytes, uint64_t value)
{
    if (wire->reading)
        memcpy(member, &value, member_bytes);
}

void codec_bytes(codec *wire, bytes *value)
{
    if (!wire->reading) {
        msgpack_packer packer = packer_for(wire);
        msgpack_pack_bin_with_body(&packer, value->data, value->size);
        return;
    }
    msgpack_object bin = read_value(wire, MSGPACK_OBJECT_BIN);
    *value = bytes_copy(wire->ok ? (span){(const uint8_t *)bin.via.bin.ptr, bin.via.bin.size} : (span){0});
}

void *codec_array(codec *wire, void *items, size_t *count, size_t item_bytes, size_t limit)
{
    /* Every item takes at least a byte. */
    size_t found = codec_number(wire, *count, size_min(limit, wire->input.size));
    if (!wire->reading)
        return items;
    *count = found;
    return *count ? allocate(*count, item_bytes) : NULL;
}
