#include "storage/codec/hadoop_blocks.h"

#include <endian.h>
#include <lz4.h>
#include <snappy-c.h>

enum { SIZE_BYTES = 4, MOST_LZ4_RATIO = 255 };

typedef struct {
    byte_stream base;
    bool is_lz4;
    window_claim window;
    size_t block_left; /* plain bytes that its later pieces hold */
    made_bytes piece;
} block_source;

static size_t size_at(const uint8_t *from)
{
    uint32_t size;
    memcpy(&size, from, sizeof size);
    return be32toh(size);
}

bool hadoop_blocks_are_snappy(span first_bytes)
{
    size_t plain, head = 2 * (size_t)SIZE_BYTES;
    return first_bytes.size > head &&
           snappy_uncompressed_length((const char *)first_bytes.data + head, first_bytes.size - head,
                                      &plain) == SNAPPY_OK &&
           plain && plain == size_at(first_bytes.data) &&
           size_at(first_bytes.data + SIZE_BYTES) <= snappy_max_compressed_length(plain);
}

static const char *kind_of(const block_source *self)
{
    return self->is_lz4 ? "lz4" : "snappy";
}

static bool take_size(block_source *self, size_t *size, failure *why)
{
    uint8_t stored[SIZE_BYTES] = {0};
    bool ok = decompress_take(&self->base, kind_of(self), stored, sizeof stored, why);
    *size = size_at(stored);
    return ok;
}

static bool fail_piece(const block_source *self, failure *why)
{
    return decompress_fail_damaged(&self->base, kind_of(self), "a block cannot be decoded", why);
}

static bool decode_piece(block_source *self, failure *why)
{
    size_t packed, size;
    if (!take_size(self, &packed, why))
        return false;
    if (packed > snappy_max_compressed_length(self->block_left))
        return fail_piece(self, why);
    if (!window_claim_grow(&self->window, &self->base, kind_of(self), packed, why) ||
        !decompress_need(&self->base, kind_of(self), packed, why))
        return false;
    const char *from = (const char *)byte_stream_ahead(self->base.below).data;
    if (self->is_lz4)
        size = size_min(size_min(self->block_left, MOST_LZ4_RATIO * packed), LZ4_MAX_INPUT_SIZE);
    else if (snappy_uncompressed_length(from, packed, &size) != SNAPPY_OK || size > self->block_left)
        return fail_piece(self, why);
    if (!window_claim_grow(&self->window, &self->base, kind_of(self), packed + size, why))
        return false;
    char *to = (char *)bytes_reserve(&self->piece.text, size);
    int lz4_size = self->is_lz4 ? LZ4_decompress_safe(from, to, (int)packed, (int)size) : 0;
    if (self->is_lz4 ? lz4_size < 0 : snappy_uncompress(from, packed, to, &size) != SNAPPY_OK)
        return fail_piece(self, why);
    bytes_grew(&self->piece.text, self->is_lz4 ? (size_t)lz4_size : size);
    self->block_left -= self->piece.text.size;
    byte_stream_skip(self->base.below, packed);
    return true;
}

static ssize_t read_blocks(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    block_source *self = (block_source *)base;
    while (!self->piece.text.size) {
        if (!byte_stream_look(base->below, 1, why))
            return -1;
        if (!self->block_left && byte_stream_ahead(base->below).size == 0)
            return 0;
        if (!(self->block_left ? decode_piece(self, why) : take_size(self, &self->block_left, why)))
            return -1;
    }
    return (ssize_t)made_bytes_take(&self->piece, to, size);
}

static void release(byte_stream *base)
{
    block_source *self = (block_source *)base;
    bytes_free(&self->piece.text);
    window_claim_end(&self->window);
}

byte_stream *hadoop_blocks_open(byte_stream *below, bool is_lz4, const window_budget *windows)
{
    block_source *self = allocate(1, sizeof *self);
    self->base =
        (byte_stream){.produce = read_blocks, .release = release, .below = below, .name = below->name};
    self->is_lz4 = is_lz4;
    self->window.budget = *windows;
    return &self->base;
}
