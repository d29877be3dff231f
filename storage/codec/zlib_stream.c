#include "storage/codec/zlib_stream.h"

#include "storage/codec/decompress.h"

#include <endian.h>
#include <isa-l/igzip_lib.h>

/* ISA-L reads this far past a stream's end, into what may be the next one. */
enum { READ_AHEAD_BYTES = 8 };

typedef struct {
    byte_stream base;
    bool in_stream;
    size_t taken;      /* of the look-ahead below: by ISA-L, but not yet skipped */
    uint32_t checksum; /* checked here, as gzip's is */
    struct inflate_state state;
} zlib_source;

static bool take(zlib_source *self, void *to, size_t size, failure *why)
{
    while (byte_stream_ahead(self->base.below).size < size)
        if (!decompress_need_more(&self->base, "deflate", why))
            return false;
    memcpy(to, byte_stream_ahead(self->base.below).data, size);
    byte_stream_skip(self->base.below, size);
    return true;
}

static bool start_stream(zlib_source *self, failure *why)
{
    enum { METHOD_AND_DICTIONARY = 0x0f20, DEFLATE_ALONE = 0x0800, DIVISOR = 31 };
    uint16_t header;
    if (!take(self, &header, sizeof header, why))
        return false;
    isal_inflate_init(&self->state);
    self->checksum = 1;
    return ((be16toh(header) & METHOD_AND_DICTIONARY) == DEFLATE_ALONE && be16toh(header) % DIVISOR == 0) ||
           decompress_fail_damaged(&self->base, "deflate", "other bytes follow its end", why);
}

static bool end_stream(zlib_source *self, failure *why)
{
    uint32_t checksum;
    return take(self, &checksum, sizeof checksum, why) &&
           (be32toh(checksum) == self->checksum ||
            decompress_fail_damaged(&self->base, "deflate", "its checksum is wrong", why));
}

static bool inflate_some(zlib_source *self, failure *why)
{
    struct inflate_state *state = &self->state;
    byte_stream *below = self->base.below;
    span input = byte_stream_ahead(below);
    uint32_t room = state->avail_out;
    state->next_in = (uint8_t *)input.data + self->taken;
    state->avail_in = (uint32_t)(input.size - self->taken);
    int result = isal_inflate(state);
    if (result != ISAL_DECOMP_OK)
        return decompress_fail_damaged(&self->base, "deflate", "it cannot be decoded", why);
    size_t used = input.size - state->avail_in;
    self->in_stream = state->block_state != ISAL_BLOCK_FINISH;
    size_t kept = size_min(used, self->in_stream ? READ_AHEAD_BYTES : (size_t)state->read_in_length / 8);
    byte_stream_skip(below, used - kept);
    self->taken = self->in_stream ? kept : 0;
    uint32_t made = room - state->avail_out;
    self->checksum = isal_adler32(self->checksum, state->next_out - made, made);
    if (!self->in_stream)
        return end_stream(self, why);
    return made || decompress_need_more(&self->base, "deflate", why);
}

static ssize_t read_zlib(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    zlib_source *self = (zlib_source *)base;
    uint32_t room = (uint32_t)size_min(size, INT32_MAX);
    do {
        if (!self->in_stream) {
            if (!byte_stream_look(base->below, 1, why))
                return -1;
            if (byte_stream_ahead(base->below).size == 0)
                return 0;
            if (!start_stream(self, why))
                return -1;
        }
        self->state.next_out = to;
        self->state.avail_out = room;
        if (!inflate_some(self, why))
            return -1;
    } while (self->state.avail_out == room);
    return room - self->state.avail_out;
}

byte_stream *zlib_stream_open(byte_stream *below)
{
    zlib_source *self = allocate(1, sizeof *self);
    self->base = (byte_stream){.produce = read_zlib, .below = below, .name = below->name};
    return &self->base;
}
