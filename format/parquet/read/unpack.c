#include "format/parquet/read/unpack.h"

#include "common/base/shortage.h"
#include "format/parquet/read/lz_stream.h"
#include "storage/codec/frames.h"
#include "storage/codec/inflate.h"

#include <isa-l/crc.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

#define PIECE_BYTES (128 * KIB - SLACK_BYTES)
#define LEAST_ZSTD_WINDOW_BYTES (8 * MIB)

/* A page's stored bytes, a piece at a time. */
typedef struct {
    byte_stream base;
    page_walk *walk;
    uint64_t next, end;
    uint32_t checksum;
    bool has_failed;
} stored_stream;

static ssize_t produce_stored(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    (void)why;
    stored_stream *self = (stored_stream *)base;
    span got;
    size = size_min(size_min(size, PIECE_BYTES), self->end - self->next);
    if (!size)
        return 0;
    self->has_failed = !source_fetch(self->walk->source, &self->walk->stored, self->next, size, 0, &got);
    if (self->has_failed)
        return -1;
    memcpy(to, got.data, size);
    self->checksum = crc32_gzip_refl(self->checksum, to, size);
    self->next += size;
    return (ssize_t)size;
}

/* Where a page is unpacked to, and what from. A step that fails for bad data leaves `why` alone. */
typedef struct {
    page_source *source;
    span packed; /* unless `stream` has it */
    byte_stream *stream;
    uint64_t packed_left;
    uint8_t *to; /* NULL for the scratch file */
    uint64_t plain_left;
} unpacking;

static void advance(unpacking *job, uint64_t packed, uint64_t plain)
{
    if (!job->stream)
        job->packed = span_from(job->packed, packed);
    job->packed_left -= packed;
    job->to = job->to ? job->to + plain : NULL;
    job->plain_left -= plain;
}

static bool copy_stream(unpacking *job, byte_stream *from, uint64_t size)
{
    scratch_file *scratch = job->source->scratch;
    buffer *piece = job->to ? NULL : buffer_new(PIECE_BYTES);
    failure problem = {0};
    for (ssize_t got = 1; size && got > 0;) {
        uint8_t *to = piece ? piece->data : job->to;
        got = byte_stream_read(from, to, piece ? size_min(size, PIECE_BYTES) : size, &problem);
        if (got > 0 && piece && !scratch->append(scratch, (span){to, (size_t)got}, job->source->why))
            break;
        advance(job, 0, got > 0 ? (size_t)got : 0);
        size -= got > 0 ? (size_t)got : 0;
    }
    buffer_release(piece);
    if (problem.status == STATUS_SYSTEM)
        *job->source->why = problem;
    return !size;
}

static bool lz4_block(unpacking *job, uint64_t packed)
{
    int64_t got = -1;
    if (job->stream) {
        uint64_t before = job->source->scratch->size;
        if (lz_stream_lz4(job->source, job->stream, packed, job->plain_left))
            got = (int64_t)(job->source->scratch->size - before);
    } else {
        got = LZ4_decompress_safe((const char *)job->packed.data, (char *)job->to, (int)packed,
                                  (int)job->plain_left);
    }
    if (got >= 0)
        advance(job, packed, (uint64_t)got);
    return got >= 0;
}

/* The big-endian number `at` bytes on; UINT64_MAX if there is none. */
static uint64_t peek_size(unpacking *job, size_t at)
{
    if (job->packed_left < at + 4 ||
        (job->stream && !byte_stream_look(job->stream, at + 4, job->source->why)))
        return UINT64_MAX;
    span ahead = job->stream ? byte_stream_ahead(job->stream) : job->packed;
    return __builtin_bswap32((uint32_t)load_u64(ahead.data + at));
}

static uint64_t take_size(unpacking *job)
{
    uint64_t size = peek_size(job, 0);
    if (size != UINT64_MAX && job->stream)
        byte_stream_skip(job->stream, 4);
    advance(job, size == UINT64_MAX ? 0 : 4, 0);
    return size;
}

/* Hadoop gives a size, then blocks with their own sizes until they add up to it. Others wrote one bare block
 * under the same codec. */
static bool unpack_lz4(unpacking *job, bool may_be_framed)
{
    if (!may_be_framed || peek_size(job, 0) > job->plain_left || peek_size(job, 4) > job->packed_left)
        return lz4_block(job, job->packed_left);
    while (job->plain_left) {
        uint64_t plain = take_size(job);
        if (plain > job->plain_left)
            return false;
        for (uint64_t later = job->plain_left - plain; job->plain_left > later;) {
            uint64_t packed = take_size(job);
            if (packed > job->packed_left || !lz4_block(job, packed))
                return false;
        }
    }
    return true;
}

static bool unpack_in_memory(unpacking *job, parquet_codec codec)
{
    size_t size = job->plain_left;
    if (codec == CODEC_SNAPPY)
        return snappy_uncompress((const char *)job->packed.data, job->packed.size, (char *)job->to, &size) ==
                   SNAPPY_OK &&
               size == job->plain_left;
    if (codec != CODEC_ZSTD)
        return unpack_lz4(job, codec == CODEC_LZ4_HADOOP) && !job->plain_left;
    for (unsigned tries = 0; !job->source->zstd && !(job->source->zstd = ZSTD_createDCtx()); tries++)
        shortage_await(tries);
    return ZSTD_decompressDCtx(job->source->zstd, job->to, size, job->packed.data, job->packed.size) == size;
}

/* It may put another stream on top of the job's. */
static bool unpack_stream(unpacking *job, parquet_codec codec, const window_budget *windows)
{
    if (codec == CODEC_SNAPPY) {
        uint64_t end = job->source->scratch->size + job->plain_left;
        return lz_stream_snappy(job->source, job->stream, job->packed_left, job->plain_left) &&
               job->source->scratch->size == end;
    }
    if (codec == CODEC_LZ4_HADOOP || codec == CODEC_LZ4_RAW)
        return unpack_lz4(job, codec == CODEC_LZ4_HADOOP) && !job->plain_left;
    if (codec != CODEC_NONE)
        job->stream =
            codec == CODEC_GZIP ? inflate_gzip(job->stream) : frames_open_zstd(job->stream, windows);
    return copy_stream(job, job->stream, job->plain_left) &&
           byte_stream_look(job->stream, 1, &(failure){0}) && !byte_stream_ahead(job->stream).size;
}

static bool judge(page_source *source, const page_header *header, uint32_t checksum, bool is_unpacked)
{
    if (!is_unpacked && source->why->status != STATUS_OK)
        return false;
    if (header->has_checksum && checksum != header->checksum)
        return source_fail(source, "a page does not match its checksum");
    return is_unpacked || source_fail(source, "a page cannot be decompressed");
}

static bool unpack_in_pieces(page_walk *walk, const page_header *header, parquet_codec codec, unpacking job)
{
    page_source *source = walk->source;
    stored_stream *stored = allocate(1, sizeof *stored);
    *stored = (stored_stream){{produce_stored, .name = "a page"},
                              walk,
                              header->offset,
                              .end = header->offset + header->stored_bytes};
    job.stream = &stored->base;
    /* Only one thread at a time holds a window that is large for its memory. */
    bool had_permit = source->permit->is_held;
    if (codec == CODEC_ZSTD)
        long_row_permit_take(source->permit, LEAST_ZSTD_WINDOW_BYTES);
    const window_budget windows = {.most_bytes = size_max(source->memory_bytes, LEAST_ZSTD_WINDOW_BYTES)};
    uint32_t levels = header->level_bytes + header->repetition_bytes;
    job.packed_left -= levels;
    bool ok =
        copy_stream(&job, job.stream, levels) && (!job.plain_left || unpack_stream(&job, codec, &windows));
    while (header->has_checksum && stored->next < stored->end && !stored->has_failed) {
        uint8_t unused[4 * KIB];
        produce_stored(&stored->base, unused, sizeof unused, NULL);
    }
    ok = judge(source, header, stored->checksum, ok && !stored->has_failed);
    byte_stream_free(job.stream);
    if (source->held_bytes > source->memory_bytes / 2) /* or each of many columns would keep a piece */
        source_release(source, &walk->stored.block);
    if (!had_permit)
        long_row_permit_return(source->permit);
    return ok;
}

bool page_unpack(page_walk *walk, const page_header *header, bool is_kept, buffer **block, page_bytes *page)
{
    page_source *source = walk->source;
    parquet_codec codec = header->is_compressed ? walk->codec : CODEC_NONE;
    unpacking job = {source, .packed_left = header->stored_bytes, .plain_left = header->plain_bytes};
    bool is_borrowed = codec == CODEC_NONE && (!is_kept || source->text.data);
    bool fits = is_borrowed || source_has_room(source, *block, header->plain_bytes);
    if (fits && !is_borrowed)
        job.to = source_reserve(source, block, header->plain_bytes);
    source->why->status = STATUS_OK;
    if (fits && codec != CODEC_GZIP)
        fits = source->text.data || source_has_room(source, walk->stored.block, header->stored_bytes);
    if (!fits) {
        source_release(source, block);
        job.to = NULL;
    }
    *page = (page_bytes){job.to, fits ? 0 : source->scratch->size, header->plain_bytes};
    if (!fits || codec == CODEC_GZIP)
        return unpack_in_pieces(walk, header, codec, job);

    size_t ahead = size_min(walk->end - walk->next, USUAL_PAGE_HEADER_BYTES + source->ahead_bytes);
    if (!source_fetch(source, &walk->stored, header->offset, header->stored_bytes, ahead, &job.packed))
        return false;
    uint32_t checksum = header->has_checksum ? crc32_gzip_refl(0, job.packed.data, job.packed.size) : 0;
    size_t as_is = codec == CODEC_NONE ? job.packed.size : header->level_bytes + header->repetition_bytes;
    if (is_borrowed)
        page->data = job.packed.data;
    else
        memcpy(job.to, job.packed.data, as_is);
    advance(&job, as_is, as_is);
    return judge(source, header, checksum, !job.plain_left || unpack_in_memory(&job, codec));
}
