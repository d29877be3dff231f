#include "format/parquet/read/integers.h"

#include "format/parquet/thrift.h"

/* One load holds this many bits, wherever in a byte they start. */
enum { LOADED_BITS = 57, MOST_BLOCK_VALUES = 1 << 24 };

static uint64_t low_bits(unsigned width)
{
    return width < 64 ? ((uint64_t)1 << width) - 1 : UINT64_MAX;
}

ALWAYS_INLINE uint64_t bits_at(const uint8_t *from, size_t bit)
{
    return load_u64(from + bit / 8) >> bit % 8;
}

/* Returns where `count` packed values start, and moves past them. */
static const uint8_t *take_bits(page_cursor *cursor, unsigned *bit, size_t count, unsigned width)
{
    size_t end = *bit + count * width;
    if (!cursor_need(cursor, (end + 7) / 8))
        return NULL;
    const uint8_t *start = cursor->at;
    cursor->at += end / 8;
    *bit = end % 8;
    return start;
}

ALWAYS_INLINE void unpack_by(const uint8_t *from, size_t bit, unsigned width, uint32_t *values, size_t count,
                             size_t each_load)
{
    uint64_t mask = low_bits(width);
    size_t i = 0;
    for (; i + each_load <= count; i += each_load, bit += each_load * width)
        for (uint64_t word = bits_at(from, bit), k = 0; k < each_load; k++)
            values[i + k] = (uint32_t)(word >> k * width & mask);
    for (; i < count; i++, bit += width)
        values[i] = (uint32_t)(bits_at(from, bit) & mask);
}

ROW_LOOP static void unpack(const uint8_t *from, size_t bit, unsigned width, uint32_t *values, size_t count)
{
    if (8 * width <= LOADED_BITS)
        unpack_by(from, bit, width, values, count, 8);
    else if (4 * width <= LOADED_BITS)
        unpack_by(from, bit, width, values, count, 4);
    else
        unpack_by(from, bit, width, values, count, 1);
}

void hybrid_open(hybrid_decoder *decoder, page_source *source, page_bytes page, unsigned width)
{
    *decoder = (hybrid_decoder){decoder->cursor, .width = width};
    cursor_open(&decoder->cursor, source, page);
}

void hybrid_open_bits(hybrid_decoder *decoder, page_source *source, page_bytes page)
{
    hybrid_open(decoder, source, page, 1);
    decoder->is_packed = true;
    decoder->run_left = UINT64_MAX;
}

static bool begin_run(hybrid_decoder *decoder)
{
    page_cursor *cursor = &decoder->cursor;
    uint64_t head;
    if (!cursor_varint(cursor, &head))
        return false;
    decoder->is_packed = head & 1;
    decoder->run_left = (head >> 1 & UINT32_MAX) * (decoder->is_packed ? 8 : 1);
    size_t size = decoder->is_packed ? 0 : (decoder->width + 7) / 8;
    if (!cursor_need(cursor, size))
        return false;
    decoder->repeated = (uint32_t)(load_u64(cursor->at) & low_bits(8 * (unsigned)size));
    cursor->at += size;
    return decoder->repeated <= low_bits(decoder->width) ||
           source_fail(cursor->source, "a run's value is out of range");
}

ROW_LOOP bool hybrid_read(hybrid_decoder *decoder, uint32_t *values, size_t count)
{
    for (size_t some; count; values += some, count -= some) {
        if (!decoder->run_left && !begin_run(decoder))
            return false;
        some = size_min(count, decoder->run_left);
        decoder->run_left -= some;
        if (decoder->is_packed) {
            unsigned bit = decoder->bit;
            const uint8_t *from = take_bits(&decoder->cursor, &decoder->bit, some, decoder->width);
            if (!from)
                return false;
            unpack(from, bit, decoder->width, values, some);
        } else {
            for (uint32_t i = 0, value = decoder->repeated; i < some; i++)
                values[i] = value;
        }
    }
    return true;
}

bool delta_open(delta_decoder *decoder, page_source *source, page_bytes page)
{
    page_cursor *cursor = &decoder->cursor;
    uint64_t block_values = 0, miniblocks = 0, first = 0;
    cursor_open(cursor, source, page);
    decoder->left = 0;
    if (!page.size) /* as some writers leave a page of nulls */
        return true;
    if (!cursor_varint(cursor, &block_values) || !cursor_varint(cursor, &miniblocks) ||
        !cursor_varint(cursor, &decoder->left) || !cursor_varint(cursor, &first))
        return false;
    if (!miniblocks || miniblocks > MOST_MINIBLOCKS || !block_values || block_values > MOST_BLOCK_VALUES ||
        block_values % (8 * miniblocks))
        return source_fail(source, "a page of differences has blocks of an impossible size");
    decoder->last = (uint64_t)zigzag_decode(first);
    decoder->is_at_first = true;
    decoder->miniblock_values = (uint32_t)(block_values / miniblocks);
    decoder->miniblock_left = decoder->bit = 0;
    decoder->next_miniblock = decoder->miniblocks = (unsigned)miniblocks;
    return true;
}

static bool begin_miniblock(delta_decoder *decoder)
{
    page_cursor *cursor = &decoder->cursor;
    if (decoder->next_miniblock == decoder->miniblocks) {
        uint64_t least;
        if (!cursor_varint(cursor, &least) || !cursor_need(cursor, decoder->miniblocks))
            return false;
        decoder->least_delta = (uint64_t)zigzag_decode(least);
        memcpy(decoder->widths, cursor->at, decoder->miniblocks);
        cursor->at += decoder->miniblocks;
        decoder->next_miniblock = 0;
    }
    decoder->width = decoder->widths[decoder->next_miniblock++];
    decoder->miniblock_left = decoder->miniblock_values;
    return decoder->width <= 64 || source_fail(cursor->source, "a difference has over 64 bits");
}

ROW_LOOP bool delta_read(delta_decoder *decoder, uint64_t *values, size_t count)
{
    if (count > decoder->left)
        return source_fail(decoder->cursor.source, "a page has fewer values than it says");
    decoder->left -= count;
    if (count && decoder->is_at_first) {
        *values++ = decoder->last;
        count--;
        decoder->is_at_first = false;
    }
    for (size_t some; count; values += some, count -= some) {
        if (!decoder->miniblock_left && !begin_miniblock(decoder))
            return false;
        some = size_min(count, decoder->miniblock_left);
        decoder->miniblock_left -= (uint32_t)some;
        size_t bit = decoder->bit;
        unsigned width = decoder->width;
        const uint8_t *from = take_bits(&decoder->cursor, &decoder->bit, some, width);
        if (!from)
            return false;
        uint64_t last = decoder->last, least = decoder->least_delta, mask = low_bits(width);
        for (size_t i = 0; i < some; i++, bit += width) {
            uint64_t word = bits_at(from, bit);
            if (UNLIKELY(width > LOADED_BITS))
                word = (word & UINT32_MAX) | bits_at(from, bit + 32) << 32;
            values[i] = last += least + (word & mask);
        }
        decoder->last = last;
    }
    return true;
}

bool delta_open_first(delta_decoder *decoder, page_source *source, page_bytes *page)
{
    if (!delta_open(decoder, source, *page))
        return false;
    for (uint64_t left = decoder->left; left > 1; left -= size_min(left, decoder->miniblock_values))
        if (!begin_miniblock(decoder) ||
            !cursor_skip(&decoder->cursor, (uint64_t)decoder->miniblock_values / 8 * decoder->width))
            return false;
    page_bytes whole = *page;
    *page = cursor_rest(&decoder->cursor);
    return delta_open(decoder, source, whole);
}
