#include "format/parquet/write/page_writer.h"

#include "format/parquet/thrift.h"

#include <isa-l/crc.h>
#include <snappy-c.h>

#define TRIAL_BYTES (4 * KIB)
enum { MOST_HEADER_BYTES = 64 };

parquet_codec parquet_codec_of(compression packing)
{
    return packing == COMPRESSION_SNAPPY ? CODEC_SNAPPY
           : packing == COMPRESSION_GZIP ? CODEC_GZIP
           : packing == COMPRESSION_ZSTD ? CODEC_ZSTD
                                         : CODEC_NONE;
}

/* libsnappy is slowest on what it can barely shorten, such as random digits, so a piece is tried first. */
static bool is_worth_snappy(page_writer *self, span plain, parquet_encoding encoding, uint8_t *to,
                            size_t room)
{
    if (plain.size < 8 * TRIAL_BYTES)
        return true;
    size_t saved = 0;
    for (size_t piece = 1; piece <= 3; piece += 2) {
        size_t size = room;
        snappy_compress((const char *)plain.data + plain.size / 4 * piece, TRIAL_BYTES, (char *)to, &size);
        saved += TRIAL_BYTES - size_min(size, TRIAL_BYTES);
    }
    /* Packing strings' lengths apart has saved some already. */
    if (saved <= 2 * TRIAL_BYTES / (encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY ? 6 : 16))
        return false;
    size_t whole_saved = plain.size / (2 * TRIAL_BYTES) * saved;
    if (whole_saved > size_min(plain.size / 3, self->spare_bytes))
        return true;
    self->spare_bytes -= whole_saved;
    return false;
}

static size_t put_snappy_literal(span plain, uint8_t *start)
{
    enum { LITERAL_WITH_32_BIT_SIZE = 63 << 2 };
    uint8_t *to = varint_write(start, plain.size);
    *to++ = LITERAL_WITH_32_BIT_SIZE;
    to = mempcpy(to, &(uint32_t){(uint32_t)plain.size - 1}, sizeof(uint32_t));
    return (size_t)((uint8_t *)mempcpy(to, plain.data, plain.size) - start);
}

/* The other codecs need less. */
static size_t packed_bound(size_t size)
{
    return snappy_max_compressed_length(size) + KIB;
}

static size_t pack(page_writer *self, span plain, parquet_encoding encoding, uint8_t *to, size_t room)
{
    if (self->codec == CODEC_SNAPPY) {
        if (!is_worth_snappy(self, plain, encoding, to, room))
            return put_snappy_literal(plain, to);
        snappy_compress((const char *)plain.data, plain.size, (char *)to, &room);
        return room;
    }
    buffer *packed = NULL;
    if (self->codec != CODEC_NONE) {
        if (!self->packer)
            compressor_be_thorough(self->packer = compressor_new(
                                       self->codec == CODEC_GZIP ? COMPRESSION_GZIP : COMPRESSION_ZSTD));
        plain = buffer_span(packed = compressor_run(self->packer, buffer_copy(plain)));
    }
    memcpy(to, plain.data, plain.size);
    buffer_release(packed);
    return plain.size;
}

size_t page_writer_measure(page_writer *self, span content)
{
    size_t room = packed_bound(content.size);
    return pack(self, content, PARQUET_PLAIN, buffer_room(&self->out, room), room);
}

typedef struct {
    parquet_page_kind kind;
    parquet_encoding encoding;
    size_t values, plain_bytes;
} page_facts;

static void write_header(bytes *to, const page_facts *page, size_t stored_bytes, uint32_t checksum)
{
    to->size = 0;
    thrift_writer header = {to, 0};
    thrift_put_integer(&header, 1, THRIFT_I32, page->kind);
    thrift_put_integer(&header, 2, THRIFT_I32, (int64_t)page->plain_bytes);
    thrift_put_integer(&header, 3, THRIFT_I32, (int64_t)stored_bytes);
    thrift_put_integer(&header, 4, THRIFT_I32, (int32_t)checksum);
    thrift_writer details = thrift_put_struct(&header, page->kind == PAGE_DICTIONARY ? 7 : 5);
    thrift_put_integer(&details, 1, THRIFT_I32, (int64_t)page->values);
    thrift_put_integer(&details, 2, THRIFT_I32, page->encoding);
    for (int levels = 3; page->kind == PAGE_DATA && levels <= 4; levels++)
        thrift_put_integer(&details, levels, THRIFT_I32, PARQUET_RLE);
    thrift_end_struct(details);
    thrift_end_struct(header);
}

void page_writer_add(page_writer *self, parquet_page_kind kind, parquet_encoding encoding, size_t values,
                     span content)
{
    const page_facts page = {kind, encoding, values, content.size};
    size_t room = packed_bound(content.size);
    /* The real header nearly always has the size of this one, and then the page need not move. */
    write_header(&self->header, &page, content.size, INT32_MAX);
    uint8_t *start = buffer_room(&self->out, MOST_HEADER_BYTES + room), *packed = start + self->header.size;
    size_t size = pack(self, content, encoding, packed, room);
    write_header(&self->header, &page, size, crc32_gzip_refl(0, packed, size));
    if (packed != start + self->header.size)
        memmove(start + self->header.size, packed, size);
    memcpy(start, self->header.data, self->header.size);
    self->out->size += self->header.size + size;
    self->plain_bytes += self->header.size + content.size;
}

void page_writer_free(page_writer *self)
{
    buffer_release(self->out);
    bytes_free(&self->header);
    compressor_free(self->packer);
    *self = (page_writer){.codec = self->codec};
}
