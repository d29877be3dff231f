#include "storage/codec/compress.h"

#include "common/base/shortage.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <zstd.h>

/* ISA-L counts bytes in 32 bits, so longer text becomes several members. */
#define GZIP_MEMBER_BYTES (1024 * MIB)

enum { GZIP_LEVEL = 1, ZSTD_LEVEL = 1, THOROUGH_LEVEL = 3 };

typedef struct {
    struct isal_zstream stream;
    uint32_t level;
    uint8_t scratch[ISAL_DEF_LVL3_DEFAULT];
} gzip_state;

struct compressor {
    compression kind;
    gzip_state *gzip;
    ZSTD_CCtx *zstd;
};

compressor *compressor_new(compression kind)
{
    compressor *state = allocate(1, sizeof *state);
    state->kind = kind;
    if (kind == COMPRESSION_GZIP) {
        state->gzip = allocate(1, sizeof *state->gzip);
        state->gzip->level = GZIP_LEVEL;
    }
    if (kind == COMPRESSION_ZSTD) {
        for (unsigned tries = 0; !(state->zstd = ZSTD_createCCtx()); tries++)
            shortage_await(tries);
        ZSTD_CCtx_setParameter(state->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
        ZSTD_CCtx_setParameter(state->zstd, ZSTD_c_checksumFlag, 1);
    }
    return state;
}

void compressor_be_thorough(compressor *state)
{
    if (state->gzip)
        state->gzip->level = THOROUGH_LEVEL;
    if (state->zstd)
        ZSTD_CCtx_setParameter(state->zstd, ZSTD_c_compressionLevel, THOROUGH_LEVEL);
}

void compressor_free(compressor *state)
{
    if (!state)
        return;
    ZSTD_freeCCtx(state->zstd);
    free(state->gzip);
    free(state);
}

/* At worst deflate stores text as it is, with 5 bytes for each 64 KiB; gzip adds 18. */
static size_t gzip_bound(size_t plain_bytes)
{
    return plain_bytes + plain_bytes / KIB + 64;
}

static buffer *pack_gzip(gzip_state *gzip, const buffer *plain)
{
    buffer *packed = buffer_new(gzip_bound(plain->size));
    struct isal_zstream *stream = &gzip->stream;
    size_t done = 0;
    do {
        size_t member_bytes = size_min(plain->size - done, GZIP_MEMBER_BYTES);
        isal_deflate_stateless_init(stream);
        stream->level = gzip->level;
        stream->level_buf = gzip->scratch;
        stream->level_buf_size = gzip->level == GZIP_LEVEL ? ISAL_DEF_LVL1_DEFAULT : sizeof gzip->scratch;
        stream->gzip_flag = IGZIP_GZIP;
        stream->end_of_stream = 1;
        stream->next_in = plain->data + done;
        stream->avail_in = (uint32_t)member_bytes;
        stream->next_out = packed->data + packed->size;
        stream->avail_out = (uint32_t)gzip_bound(member_bytes);
        if (isal_deflate_stateless(stream) != COMP_OK)
            abort(); /* only wrong settings or too little room can fail */
        packed->size += stream->total_out;
        done += member_bytes;
    } while (done < plain->size);
    return packed;
}

static buffer *pack_zstd(ZSTD_CCtx *zstd, const buffer *plain)
{
    buffer *packed = buffer_new(ZSTD_compressBound(plain->size));
    /* With room for the bound, only its own memory can be lacking. */
    for (unsigned tries = 0;; shortage_await(tries++)) {
        packed->size = ZSTD_compress2(zstd, packed->data, packed->capacity, plain->data, plain->size);
        if (!ZSTD_isError(packed->size))
            return packed;
    }
}

buffer *compressor_run(compressor *state, buffer *plain)
{
    if (state->kind == COMPRESSION_NONE)
        return plain;
    buffer *packed = state->gzip ? pack_gzip(state->gzip, plain) : pack_zstd(state->zstd, plain);
    buffer_release(plain);
    return packed;
}

buffer *compress_text(compression kind, span text)
{
    compressor *packer = compressor_new(kind);
    buffer *packed = compressor_run(packer, buffer_copy(text));
    compressor_free(packer);
    return packed;
}
