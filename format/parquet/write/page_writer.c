#include "format/parquet/write/page_writer.h"

#include "common/base/shortage.h"
#include "format/parquet/thrift.h"
#include "format/parquet/write/column_values.h"

#include <isa-l/crc.h>
#include <snappy-c.h>
#include <zstd.h>

enum { MOST_HEADER_BYTES = 64, ZSTD_LEVEL = 3 };

parquet_codec parquet_codec_of(compression packing)
{
    return packing == COMPRESSION_SNAPPY ? CODEC_SNAPPY
           : packing == COMPRESSION_GZIP ? CODEC_GZIP
           : packing == COMPRESSION_ZSTD ? CODEC_ZSTD
                                         : CODEC_NONE;
}

/* With room for the bound, only memory can fail. */
static size_t pack(page_writer *self, span plain, uint8_t *to, size_t room)
{
    if (self->codec == CODEC_SNAPPY) {
        snappy_compress((const char *)plain.data, plain.size, (char *)to, &room);
        return room;
    }
    for (unsigned tries = 0; self->codec == CODEC_ZSTD; shortage_await(tries++)) {
        self->zstd = self->zstd ? self->zstd : ZSTD_createCCtx();
        size_t size =
            self->zstd ? ZSTD_compressCCtx(self->zstd, to, room, plain.data, plain.size, ZSTD_LEVEL) : 0;
        if (size && !ZSTD_isError(size))
            return size;
    }
    buffer *packed = NULL;
    if (self->codec == CODEC_GZIP) {
        self->gzip = self->gzip ? self->gzip : compressor_new(COMPRESSION_GZIP);
        plain = buffer_span(packed = compressor_run(self->gzip, buffer_copy(plain)));
    }
    memcpy(to, plain.data, plain.size);
    buffer_release(packed);
    return plain.size;
}

void page_writer_add(page_writer *self, parquet_page_kind kind, parquet_encoding encoding, size_t values,
                     span content)
{
    size_t room = snappy_max_compressed_length(content.size) + KIB; /* the other codecs need less */
    uint8_t *start = buffer_room(&self->out, MOST_HEADER_BYTES + room), *packed = start + MOST_HEADER_BYTES;
    size_t size = pack(self, content, packed, room);

    self->header.size = 0;
    thrift_writer header = {&self->header, 0};
    thrift_put_integer(&header, 1, THRIFT_I32, kind);
    thrift_put_integer(&header, 2, THRIFT_I32, (int64_t)content.size);
    thrift_put_integer(&header, 3, THRIFT_I32, (int64_t)size);
    thrift_put_integer(&header, 4, THRIFT_I32, (int32_t)crc32_gzip_refl(0, packed, size));
    thrift_writer details = thrift_put_struct(&header, kind == PAGE_DICTIONARY ? 7 : 5);
    thrift_put_integer(&details, 1, THRIFT_I32, (int64_t)values);
    thrift_put_integer(&details, 2, THRIFT_I32, encoding);
    for (int levels = 3; kind == PAGE_DATA && levels <= 4; levels++)
        thrift_put_integer(&details, levels, THRIFT_I32, PARQUET_RLE);
    thrift_end_struct(details);
    thrift_end_struct(header);

    memmove(mempcpy(start, self->header.data, self->header.size), packed, size);
    self->out->size += self->header.size + size;
    self->plain_bytes += self->header.size + content.size;
}

void page_writer_free(page_writer *self)
{
    buffer_release(self->out);
    bytes_free(&self->header);
    ZSTD_freeCCtx(self->zstd);
    compressor_free(self->gzip);
    *self = (page_writer){.codec = self->codec};
}
