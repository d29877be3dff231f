#include "storage/codec/decompress.h"

#include "common/base/shortage.h"

#include <endian.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

compression compression_of(span first_bytes)
{
    uint32_t magic = 0;
    memcpy(&magic, first_bytes.data, size_min(first_bytes.size, sizeof magic));
    if ((magic & 0xffff) == 0x8b1f)
        return COMPRESSION_GZIP;
    bool skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || skippable ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

bool decompress_fail_damaged(const byte_stream *input, const char *kind, const char *cause, failure *why)
{
    return fail(why, STATUS_INPUT, "%s: the %s data is damaged: %s", show_path(input->name).text, kind,
                cause);
}

bool decompress_need_more(byte_stream *input, const char *kind, failure *why)
{
    size_t seen = byte_stream_ahead(input->below).size;
    return byte_stream_look(input->below, seen + 1, why) &&
           (byte_stream_ahead(input->below).size > seen ||
            fail(why, STATUS_INPUT, "%s: the %s data is truncated", show_path(input->name).text, kind));
}

bool window_claim_grow(window_claim *claim, const byte_stream *input, const char *kind, size_t size,
                       failure *why)
{
    const window_budget *budget = &claim->budget;
    if (budget->largest_bytes)
        *budget->largest_bytes = size_max(*budget->largest_bytes, size);
    if (size > budget->most_bytes)
        return fail(why, STATUS_SYSTEM,
                    "%s: its %s window takes %zu KiB, and there is room for %zu KiB; raise --memory, or "
                    "decompress the file into a pipe",
                    show_path(input->name).text, kind, size / KIB, budget->most_bytes / KIB);
    if (budget->large_lock && size > budget->share_bytes && !claim->holds_lock) {
        pthread_mutex_lock(budget->large_lock);
        claim->holds_lock = true;
    }
    return true;
}

void window_claim_end(window_claim *claim)
{
    if (claim->holds_lock)
        pthread_mutex_unlock(claim->budget.large_lock);
    claim->holds_lock = false;
}

typedef struct {
    byte_stream base;
    enum { BETWEEN_MEMBERS, IN_HEADER, IN_BODY } place;
    /* isal_inflate() would read the header too, but forgets its flags when it spans two calls. */
    struct isal_gzip_header header;
    struct inflate_state state;
    /* It would check these too, but when asked to, ISA-L before 2.32 on AArch64 can end a member early. */
    uint32_t crc, size;
} gzip_source;

/* Passes the zeros that pad a file from tape. At the end, `place` stays as it was. */
static bool start_member(gzip_source *self, failure *why)
{
    byte_stream *below = self->base.below;
    for (;; byte_stream_skip(below, 1)) {
        if (!byte_stream_look(below, 2, why))
            return false;
        if (byte_stream_ahead(below).size == 0)
            return true;
        if (byte_stream_ahead(below).data[0])
            break;
    }
    if (compression_of(byte_stream_ahead(below)) != COMPRESSION_GZIP)
        return decompress_fail_damaged(&self->base, "gzip", "other bytes follow its end", why);
    isal_inflate_init(&self->state);
    isal_gzip_header_init(&self->header);
    self->crc = self->size = 0;
    self->place = IN_HEADER;
    return true;
}

/* The decoder reads ahead, so the trailer starts with the whole bytes that are left in its bits. */
static bool end_member(gzip_source *self, failure *why)
{
    byte_stream *below = self->base.below;
    unsigned bits = (unsigned)self->state.read_in_length;
    uint64_t trailer = htole64(self->state.read_in >> bits % 8);
    size_t missing = sizeof trailer - bits / 8;
    while (byte_stream_ahead(below).size < missing)
        if (!decompress_need_more(&self->base, "gzip", why))
            return false;
    memcpy((uint8_t *)&trailer + bits / 8, byte_stream_ahead(below).data, missing);
    byte_stream_skip(below, missing);
    self->place = BETWEEN_MEMBERS;
    return le64toh(trailer) == ((uint64_t)self->size << 32 | self->crc) ||
           decompress_fail_damaged(&self->base, "gzip", "its checksum is wrong", why);
}

static bool inflate_some(gzip_source *self, failure *why)
{
    struct inflate_state *state = &self->state;
    span input = byte_stream_ahead(self->base.below);
    uint32_t room = state->avail_out;
    state->next_in = (uint8_t *)input.data;
    state->avail_in = (uint32_t)input.size;
    int result = self->place == IN_HEADER ? isal_read_gzip_header(state, &self->header) : isal_inflate(state);
    byte_stream_skip(self->base.below, input.size - state->avail_in);
    if (result != ISAL_DECOMP_OK && result != ISAL_END_INPUT)
        return decompress_fail_damaged(
            &self->base, "gzip",
            result == ISAL_INCORRECT_CHECKSUM ? "its checksum is wrong" : "it cannot be decoded", why);
    uint32_t made = room - state->avail_out;
    self->crc = crc32_gzip_refl(self->crc, state->next_out - made, made);
    self->size += made;
    if (self->place == IN_HEADER && result == ISAL_DECOMP_OK)
        self->place = IN_BODY;
    else if (state->block_state == ISAL_BLOCK_FINISH)
        return end_member(self, why);
    else if (state->avail_out == room)
        return decompress_need_more(&self->base, "gzip", why);
    return true;
}

static ssize_t read_gzip(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    gzip_source *self = (gzip_source *)base;
    uint32_t room = (uint32_t)size_min(size, INT32_MAX);
    do {
        if (self->place == BETWEEN_MEMBERS && !start_member(self, why))
            return -1;
        if (self->place == BETWEEN_MEMBERS)
            return 0;
        self->state.next_out = to;
        self->state.avail_out = room;
        if (!inflate_some(self, why))
            return -1;
    } while (self->state.avail_out == room);
    return room - self->state.avail_out;
}

byte_stream *decompress_gzip(byte_stream *below)
{
    gzip_source *self = reallocate(NULL, 1, sizeof *self); /* the state is large, and clears itself */
    self->base = (byte_stream){.produce = read_gzip, .below = below, .name = below->name};
    self->place = BETWEEN_MEMBERS;
    return &self->base;
}

typedef struct {
    byte_stream base;
    window_claim window;
    ZSTD_DCtx *context;
    bool in_frame;
} zstd_source;

/* Looks a byte further at a time, since a pipe may hold nothing after a short frame. */
static bool peek_content_size(byte_stream *input, size_t *content, failure *why)
{
    enum { LONGEST_HEADER_BYTES = 18 };
    for (;;) {
        span header = byte_stream_ahead(input->below);
        *content = ZSTD_getFrameContentSize(header.data, header.size);
        if (*content != ZSTD_CONTENTSIZE_ERROR)
            return true;
        if (header.size >= LONGEST_HEADER_BYTES)
            return decompress_fail_damaged(input, "zstd", "a frame's header is not valid", why);
        if (!decompress_need_more(input, "zstd", why))
            return false;
    }
}

/* The memory that a frame's window takes, by RFC 8878, section 3.1.1.1: libzstd's stable API does not tell.
 * A skippable frame has no content, and so takes none. */
static size_t window_bytes(span header, size_t content)
{
    enum { DESCRIPTOR_AT = 4, SINGLE_SEGMENT = 0x20 };
    if (header.data[DESCRIPTOR_AT] & SINGLE_SEGMENT)
        return content;
    uint8_t scale = header.data[DESCRIPTOR_AT + 1];
    size_t eighth = (KIB / 8) << (scale >> 3);
    return size_min(content, eighth * (8 + (scale & 7U)));
}

static bool start_frame(zstd_source *self, failure *why)
{
    if (compression_of(byte_stream_ahead(self->base.below)) != COMPRESSION_ZSTD)
        return decompress_fail_damaged(&self->base, "zstd", "other bytes follow its end", why);
    size_t content = 0;
    if (!peek_content_size(&self->base, &content, why))
        return false;
    size_t window = window_bytes(byte_stream_ahead(self->base.below), content);
    if (!window_claim_grow(&self->window, &self->base, "zstd", window, why))
        return false;
    self->in_frame = true;
    return true;
}

static bool decode_some(zstd_source *self, ZSTD_outBuffer *output, failure *why)
{
    span ahead = byte_stream_ahead(self->base.below);
    ZSTD_inBuffer input = {ahead.data, ahead.size, 0};
    size_t result = ZSTD_decompressStream(self->context, output, &input);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return fail(why, STATUS_SYSTEM,
                    "%s: there is no memory for its zstd window; pipe the file through zstd -dc",
                    show_path(self->base.name).text);
    if (ZSTD_getErrorCode(result) == ZSTD_error_dictionary_wrong)
        return fail(why, STATUS_INPUT,
                    "%s: the zstd data needs a dictionary; pipe the file through zstd -dc -D DICTIONARY",
                    show_path(self->base.name).text);
    if (ZSTD_isError(result))
        return decompress_fail_damaged(&self->base, "zstd", ZSTD_getErrorName(result), why);
    byte_stream_skip(self->base.below, input.pos);
    self->in_frame = result != 0;
    return !self->in_frame || output->pos || input.pos < input.size ||
           decompress_need_more(&self->base, "zstd", why);
}

static ssize_t read_zstd(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    zstd_source *self = (zstd_source *)base;
    ZSTD_outBuffer output = {.size = size};
    output.dst = to;
    while (output.pos == 0) {
        if (!self->in_frame) {
            if (!byte_stream_look(base->below, COMPRESSION_MAGIC_BYTES, why))
                return -1;
            if (byte_stream_ahead(base->below).size == 0)
                return 0;
            if (!start_frame(self, why))
                return -1;
        }
        if (!decode_some(self, &output, why))
            return -1;
    }
    return (ssize_t)output.pos;
}

static void release_zstd(byte_stream *base)
{
    zstd_source *self = (zstd_source *)base;
    ZSTD_freeDCtx(self->context);
    window_claim_end(&self->window);
}

byte_stream *decompress_zstd(byte_stream *below, const window_budget *budget)
{
    zstd_source *self = allocate(1, sizeof *self);
    self->base =
        (byte_stream){.produce = read_zstd, .release = release_zstd, .below = below, .name = below->name};
    self->window.budget = *budget;
    for (unsigned tries = 0; !(self->context = ZSTD_createDCtx()); tries++)
        shortage_await(tries);
    ZSTD_DCtx_setParameter(self->context, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return &self->base;
}
