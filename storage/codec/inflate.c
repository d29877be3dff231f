#include "storage/codec/inflate.h"

#include "storage/codec/decompress.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

/* ISA-L reads this far past a body's end, into the trailer and what may be the next member. */
enum { READ_AHEAD_BYTES = 8 };

/* A file is members end to end, each a header, a deflated body and a trailer. ISA-L could read all three, but
 * it forgets a header's flags between two calls, and before 2.32 on AArch64 it can end a member early when it
 * is asked for the checksum. */
typedef struct {
    byte_stream base;
    bool is_gzip, in_body;
    bool is_bgzip; /* the last member was */
    size_t taken;  /* of the look-ahead below: by ISA-L, but not yet skipped */
    uint32_t checksum, size;
    struct inflate_state state;
} inflater;

static const char *kind_of(const inflater *self)
{
    return self->is_gzip ? "gzip" : "deflate";
}

static bool fail_damaged(const inflater *self, const char *cause, failure *why)
{
    return decompress_fail_damaged(&self->base, kind_of(self), cause, why);
}

static bool take(inflater *self, void *to, size_t size, failure *why)
{
    return decompress_take(&self->base, kind_of(self), to, size, why);
}

/* It names itself in the header's extra field: section 4.1 of the SAM specification. */
static bool starts_bgzip_block(span header)
{
    enum { FLAGS_AT = 3, HAS_EXTRA = 4, SUBFIELD_AT = 12, SUBFIELD_BYTES = 4 };
    return header.size >= SUBFIELD_AT + SUBFIELD_BYTES && header.data[FLAGS_AT] & HAS_EXTRA &&
           memcmp(header.data + SUBFIELD_AT, "BC\2\0", SUBFIELD_BYTES) == 0;
}

static bool read_gzip_header(inflater *self, failure *why)
{
    enum { SHORTEST_MEMBER_BYTES = 20 };
    byte_stream *below = self->base.below;
    if (!byte_stream_look(below, SHORTEST_MEMBER_BYTES, why))
        return false;
    if (compression_of(byte_stream_ahead(below)) != COMPRESSION_GZIP)
        return fail_damaged(self, "other bytes follow its end", why);
    self->is_bgzip = starts_bgzip_block(byte_stream_ahead(below));
    struct isal_gzip_header header = {0};
    isal_gzip_header_init(&header);
    int result;
    do {
        span input = byte_stream_ahead(below);
        self->state.next_in = (uint8_t *)input.data;
        self->state.avail_in = (uint32_t)input.size;
        result = isal_read_gzip_header(&self->state, &header);
        byte_stream_skip(below, input.size - self->state.avail_in);
        if (result == ISAL_END_INPUT && !decompress_need_more(&self->base, kind_of(self), why))
            return false;
    } while (result == ISAL_END_INPUT);
    return result == ISAL_DECOMP_OK ||
           fail_damaged(self,
                        result == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong" : "it cannot be decoded",
                        why);
}

static bool read_zlib_header(inflater *self, failure *why)
{
    enum { METHOD_AND_DICTIONARY = 0x0f20, DEFLATE_ALONE = 0x0800, DIVISOR = 31 };
    uint16_t header;
    return take(self, &header, sizeof header, why) &&
           (((be16toh(header) & METHOD_AND_DICTIONARY) == DEFLATE_ALONE && be16toh(header) % DIVISOR == 0) ||
            fail_damaged(self, "other bytes follow its end", why));
}

/* A whole bgzip file ends with an empty block. */
static bool check_end(const inflater *self, failure *why)
{
    return !self->is_bgzip || !self->size ||
           fail(why, STATUS_INPUT,
                "%s: the bgzip data is truncated, since it has no end marker; if its writer leaves that out, "
                "pipe the file through gzip -dc",
                show_path(self->base.name).text);
}

/* At the file's end, `in_body` stays false. Zeros pad a gzip file from tape. */
static bool start_member(inflater *self, failure *why)
{
    byte_stream *below = self->base.below;
    for (;; byte_stream_skip(below, 1)) {
        if (!byte_stream_look(below, 1, why))
            return false;
        if (byte_stream_ahead(below).size == 0)
            return check_end(self, why);
        if (!self->is_gzip || byte_stream_ahead(below).data[0])
            break;
    }
    isal_inflate_init(&self->state);
    self->checksum = self->is_gzip ? 0 : 1;
    self->size = 0;
    self->in_body = true;
    return self->is_gzip ? read_gzip_header(self, why) : read_zlib_header(self, why);
}

static bool check_trailer(inflater *self, failure *why)
{
    uint32_t stored[2];
    if (!take(self, stored, self->is_gzip ? sizeof stored : sizeof *stored, why))
        return false;
    bool agrees = self->is_gzip ? le32toh(stored[0]) == self->checksum && le32toh(stored[1]) == self->size
                                : be32toh(stored[0]) == self->checksum;
    return agrees || fail_damaged(self, "its checksum is wrong", why);
}

static bool inflate_some(inflater *self, failure *why)
{
    struct inflate_state *state = &self->state;
    span input = byte_stream_ahead(self->base.below);
    uint8_t *start = state->next_out;
    state->next_in = (uint8_t *)input.data + self->taken;
    state->avail_in = (uint32_t)(input.size - self->taken);
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return fail_damaged(self, "it cannot be decoded", why);
    size_t used = input.size - state->avail_in;
    self->in_body = state->block_state != ISAL_BLOCK_FINISH;
    size_t kept = size_min(used, self->in_body ? READ_AHEAD_BYTES : (size_t)state->read_in_length / 8);
    byte_stream_skip(self->base.below, used - kept);
    self->taken = self->in_body ? kept : 0;
    uint32_t made = (uint32_t)(state->next_out - start);
    self->checksum = (self->is_gzip ? crc32_gzip_refl : isal_adler32)(self->checksum, start, made);
    self->size += made;
    if (!self->in_body)
        return check_trailer(self, why);
    return made || decompress_need_more(&self->base, kind_of(self), why);
}

static ssize_t produce(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    inflater *self = (inflater *)base;
    uint32_t room = (uint32_t)size_min(size, INT32_MAX);
    do {
        if (!self->in_body && !start_member(self, why))
            return -1;
        if (!self->in_body)
            return 0;
        self->state.next_out = to;
        self->state.avail_out = room;
        if (!inflate_some(self, why))
            return -1;
    } while (self->state.avail_out == room);
    return room - self->state.avail_out;
}

static byte_stream *open_inflater(byte_stream *below, bool is_gzip)
{
    inflater *self = reallocate(NULL, 1, sizeof *self);
    memset(self, 0, offsetof(inflater, state)); /* the state is large, and clears itself */
    self->base = (byte_stream){.produce = produce, .below = below, .name = below->name};
    self->is_gzip = is_gzip;
    return &self->base;
}

byte_stream *inflate_gzip(byte_stream *below)
{
    return open_inflater(below, true);
}

byte_stream *inflate_zlib(byte_stream *below)
{
    return open_inflater(below, false);
}
