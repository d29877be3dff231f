#include "storage/codec/frames.h"

#include "common/base/shortage.h"

#include <lz4frame.h>
#include <zstd.h>
#include <zstd_errors.h>

typedef struct frame_source frame_source;

typedef struct {
    const char *name;
    uint32_t magic;
    /* The memory that the frame at the start of the look-ahead takes. */
    bool (*measure)(byte_stream *input, size_t *window_bytes, failure *why);
    /* Lowers both sizes to what it took and made, and clears `in_frame` at the frame's end. */
    bool (*decode)(frame_source *self, span *input, uint8_t *to, size_t *size, failure *why);
} frame_codec;

struct frame_source {
    byte_stream base;
    const frame_codec *codec;
    window_claim window;
    ZSTD_DCtx *zstd;
    LZ4F_dctx *lz4;
    bool in_frame;
};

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

/* By RFC 8878, section 3.1.1.1: libzstd's stable API does not tell. */
static bool measure_zstd(byte_stream *input, size_t *window_bytes, failure *why)
{
    enum { DESCRIPTOR_AT = 4, SINGLE_SEGMENT = 0x20 };
    if (!peek_content_size(input, window_bytes, why))
        return false;
    const uint8_t *header = byte_stream_ahead(input->below).data;
    if (header[DESCRIPTOR_AT] & SINGLE_SEGMENT)
        return true;
    uint8_t scale = header[DESCRIPTOR_AT + 1];
    size_t eighth = (KIB / 8) << (scale >> 3);
    *window_bytes = size_min(*window_bytes, eighth * (8 + (scale & 7U)));
    return true;
}

/* liblz4 holds a block twice: as it is stored, and as it is decoded. */
static bool measure_lz4(byte_stream *input, size_t *window_bytes, failure *why)
{
    enum { BLOCK_SIZE_AT = 5 };
    if (!decompress_need(input, "lz4", BLOCK_SIZE_AT + 1, why))
        return false;
    unsigned scale = byte_stream_ahead(input->below).data[BLOCK_SIZE_AT] >> 4 & 7U;
    *window_bytes = 2 * ((size_t)256 << 2 * scale);
    return true;
}

static bool fail_no_memory(const frame_source *self, failure *why)
{
    return fail(why, STATUS_SYSTEM, "%s: there is no memory for its %s window; pipe the file through %s -dc",
                show_path(self->base.name).text, self->codec->name, self->codec->name);
}

static bool decode_zstd(frame_source *self, span *input, uint8_t *to, size_t *size, failure *why)
{
    ZSTD_inBuffer packed = {input->data, input->size, 0};
    ZSTD_outBuffer plain = {.size = *size};
    plain.dst = to;
    size_t result = ZSTD_decompressStream(self->zstd, &plain, &packed);
    input->size = packed.pos;
    *size = plain.pos;
    self->in_frame = result != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return fail_no_memory(self, why);
    if (ZSTD_getErrorCode(result) == ZSTD_error_dictionary_wrong)
        return fail(why, STATUS_INPUT,
                    "%s: the zstd data needs a dictionary; pipe the file through zstd -dc -D DICTIONARY",
                    show_path(self->base.name).text);
    return !ZSTD_isError(result) ||
           decompress_fail_damaged(&self->base, "zstd", ZSTD_getErrorName(result), why);
}

/* libarchive reads these too, but of linked blocks it remembers only the last, and takes zeros for the rest.
 */
static bool decode_lz4(frame_source *self, span *input, uint8_t *to, size_t *size, failure *why)
{
    size_t result = LZ4F_decompress(self->lz4, to, size, input->data, &input->size, NULL);
    self->in_frame = result != 0;
    if (!LZ4F_isError(result))
        return true;
    const char *cause = LZ4F_getErrorName(result); /* the shared library gives no code */
    return strstr(cause, "allocation") ? fail_no_memory(self, why)
                                       : decompress_fail_damaged(&self->base, "lz4", cause, why);
}

static bool start_frame(frame_source *self, failure *why)
{
    const frame_codec *codec = self->codec;
    uint32_t magic = magic_number_of(byte_stream_ahead(self->base.below));
    self->in_frame = true;
    if ((magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) /* the two share these */
        return true;
    if (magic != codec->magic)
        return decompress_fail_damaged(&self->base, codec->name, "other bytes follow its end", why);
    size_t window_bytes = 0;
    return codec->measure(&self->base, &window_bytes, why) &&
           window_claim_grow(&self->window, &self->base, codec->name, window_bytes, why);
}

static bool decode_some(frame_source *self, uint8_t *to, size_t *size, failure *why)
{
    span ahead = byte_stream_ahead(self->base.below), used = ahead;
    if (!self->codec->decode(self, &used, to, size, why))
        return false;
    byte_stream_skip(self->base.below, used.size);
    return !self->in_frame || *size || used.size < ahead.size ||
           decompress_need_more(&self->base, self->codec->name, why);
}

static ssize_t produce(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    frame_source *self = (frame_source *)base;
    size_t made = 0;
    while (!made) {
        if (!self->in_frame) {
            if (!byte_stream_look(base->below, COMPRESSION_MAGIC_BYTES, why))
                return -1;
            if (byte_stream_ahead(base->below).size == 0)
                return 0;
            if (!start_frame(self, why))
                return -1;
        }
        made = size;
        if (!decode_some(self, to, &made, why))
            return -1;
    }
    return (ssize_t)made;
}

static void release(byte_stream *base)
{
    frame_source *self = (frame_source *)base;
    ZSTD_freeDCtx(self->zstd);
    LZ4F_freeDecompressionContext(self->lz4);
    window_claim_end(&self->window);
}

static frame_source *source_new(byte_stream *below, const frame_codec *codec, const window_budget *budget)
{
    frame_source *self = allocate(1, sizeof *self);
    *self = (frame_source){{.produce = produce, .release = release, .below = below, .name = below->name},
                           codec,
                           .window.budget = *budget};
    return self;
}

byte_stream *frames_open_zstd(byte_stream *below, const window_budget *budget)
{
    static const frame_codec codec = {"zstd", ZSTD_MAGICNUMBER, measure_zstd, decode_zstd};
    frame_source *self = source_new(below, &codec, budget);
    for (unsigned tries = 0; !(self->zstd = ZSTD_createDCtx()); tries++)
        shortage_await(tries);
    ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return &self->base;
}

byte_stream *frames_open_lz4(byte_stream *below, const window_budget *budget)
{
    static const frame_codec codec = {"lz4", LZ4_FRAME_MAGIC, measure_lz4, decode_lz4};
    frame_source *self = source_new(below, &codec, budget);
    for (unsigned tries = 0; LZ4F_isError(LZ4F_createDecompressionContext(&self->lz4, LZ4F_VERSION)); tries++)
        shortage_await(tries);
    return &self->base;
}
