/* Valid footers, and column chunks in every encoding, codec and page version. The pages have no checksums,
 * which no mutation would keep true. */
#pragma once

#include "format/parquet/write/file_index.h"
#include "format/parquet/write/packing.h"
#include "format/value/cell.h"
#include "tests/fuzz/parquet_model.h"
#include "tests/unit/dice.h"

#include <lz4.h>
#include <snappy-c.h>

enum { SEED_PAGE_ROWS = 100, SEED_ENTRIES = 90, SEED_BYTES = 16 * 1024 };

static inline void add_packed(bytes *to, parquet_codec codec, span plain)
{
    size_t lead = codec == CODEC_LZ4_HADOOP ? 8 : 0, size = SEED_BYTES;
    char *packed = (char *)bytes_reserve(to, lead + size) + lead;
    if (codec == CODEC_SNAPPY) {
        snappy_compress((const char *)plain.data, plain.size, packed, &size);
    } else if (codec == CODEC_LZ4_HADOOP || codec == CODEC_LZ4_RAW) {
        size = (size_t)LZ4_compress_default((const char *)plain.data, packed, (int)plain.size, (int)size);
        memcpy(packed - lead, &(uint64_t){__builtin_bswap64((uint64_t)plain.size << 32 | size)}, lead);
    } else {
        compression kind = codec == CODEC_GZIP ? COMPRESSION_GZIP
                           : codec             ? COMPRESSION_ZSTD
                                               : COMPRESSION_NONE;
        buffer *made = compress_text(kind, plain);
        memcpy(packed, made->data, size = made->size);
        buffer_release(made);
    }
    bytes_grew(to, lead + size);
}

/* The first `level_bytes` of a page of version 2 are not compressed. */
static inline void add_page(bytes *chunk, parquet_codec codec, parquet_page_kind kind,
                            parquet_encoding encoding, int64_t count, span plain, size_t level_bytes)
{
    bytes stored = bytes_copy((span){plain.data, level_bytes});
    add_packed(&stored, codec, span_from(plain, level_bytes));
    thrift_writer header = {chunk, 0};
    const size_t sizes[] = {kind, plain.size, stored.size};
    for (int i = 0; i < 3; i++)
        thrift_put_integer(&header, i + 1, THRIFT_I32, (int64_t)sizes[i]);
    thrift_writer details = thrift_put_struct(&header, 5 + (int)kind);
    const int64_t first[] = {count, encoding, PARQUET_RLE, PARQUET_RLE, 0};
    const int64_t second[] = {count, 0, count, encoding, (int64_t)level_bytes};
    for (int i = 0; i < (kind == PAGE_DICTIONARY ? 2 : kind == PAGE_DATA ? 4 : 5); i++)
        thrift_put_integer(&details, i + 1, THRIFT_I32, kind == PAGE_DATA_V2 ? second[i] : first[i]);
    thrift_end_struct(details);
    thrift_end_struct(header);
    bytes_append(chunk, bytes_span(&stored));
    bytes_free(&stored);
}

static inline uint8_t *put_values(uint64_t *dice, const column_type *type, parquet_encoding encoding,
                                  size_t count, uint8_t *to)
{
    uint32_t numbers[SEED_PAGE_ROWS], zeros[SEED_PAGE_ROWS] = {0};
    size_t width = type->width;
    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)(width && encoding == PARQUET_DELTA_BYTE_ARRAY
                                    ? width
                                    : dice_roll(dice, encoding == PARQUET_RLE ? 2 : 24));
    if (encoding == PARQUET_RLE || encoding == PARQUET_RLE_DICTIONARY) {
        memset(to, 5, 4);
        return pack_hybrid(numbers, count, encoding == PARQUET_RLE ? 1 : 5,
                           to + (encoding == PARQUET_RLE ? 4 : 1));
    }
    if (encoding == PARQUET_DELTA_BYTE_ARRAY)
        to = pack_differences((uint8_t *)zeros, count, 4, to);
    bool has_differences = encoding >= PARQUET_DELTA_BINARY_PACKED && encoding <= PARQUET_DELTA_BYTE_ARRAY;
    if (has_differences)
        to = pack_differences((uint8_t *)numbers, count, 4, to);
    for (size_t i = 0; i < count; i++) {
        if (!width && !has_differences)
            to = mempcpy(to, &numbers[i], 4);
        for (size_t left = width ? width : numbers[i]; left; left--)
            *to++ = (uint8_t)('a' + dice_roll(dice, 2));
    }
    return to;
}

/* Two pages. Not every encoding suits every type, and those are refused. */
static inline bytes seed_chunk(uint64_t *dice, const pages_choices *choices, parquet_encoding encoding)
{
    const column_type *type = &page_types[choices->type];
    uint8_t page[SEED_BYTES];
    bytes chunk = {0};
    if (encoding == PARQUET_RLE_DICTIONARY) {
        uint8_t *end = put_values(dice, type, PARQUET_PLAIN, SEED_ENTRIES, page);
        add_page(&chunk, choices->codec, PAGE_DICTIONARY, PARQUET_PLAIN, SEED_ENTRIES,
                 (span){page, (size_t)(end - page)}, 0);
    }
    for (int version = 1; version <= 2; version++) {
        uint32_t levels[SEED_PAGE_ROWS], count = 0;
        for (size_t i = 0; i < SEED_PAGE_ROWS; i++)
            count += levels[i] = !choices->is_optional || i < 40 || dice_roll(dice, 4);
        uint8_t *start = page + (choices->is_optional && version == 1 ? 4 : 0);
        uint32_t size =
            choices->is_optional ? (uint32_t)(pack_hybrid(levels, SEED_PAGE_ROWS, 1, start) - start) : 0;
        memcpy(page, &size, (size_t)(start - page));
        uint8_t *end = put_values(dice, type, encoding, count, start + size);
        add_page(&chunk, choices->codec, version == 1 ? PAGE_DATA : PAGE_DATA_V2, encoding, SEED_PAGE_ROWS,
                 (span){page, (size_t)(end - page)}, version == 1 ? 0 : size);
    }
    return chunk;
}

/* Of two row groups, with a column of each type from `first_type` on. */
static inline bytes seed_footer(size_t first_type)
{
    static const column_type more[] = {
        {TYPE_TIMESTAMP, 8, .scale = 6, .is_utc = true}, {TYPE_UINT, 4, .bits = 8}, {TYPE_UUID, .width = 16}};
    table_column columns[] = {{.type = page_types[first_type]}, {.type = more[first_type % COUNT_OF(more)]}};
    output_format output = {COUNT_OF(columns), .kind = FORMAT_PARQUET, .described = columns};
    uint8_t row[512] = {0}, *end = row;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        end = cell_put((span){row + 256, columns[i].type.width}, end);
    row_group rows;
    row_group_init(&rows, &output, COMPRESSION_NONE, MIB);
    file_index index = {&output, .codec = CODEC_NONE};
    for (int groups = 0; groups < 2; groups++) {
        row_group_add(&rows, &(span){row, (size_t)(end - row)}, &(size_t){1}, &(failure){0});
        buffer *frame = row_group_finish(&rows);
        file_index_add(&index, frame_open(buffer_span(frame)));
        buffer_release(frame);
    }
    bytes footer = {0}, after = {0};
    file_index_end(&index, &footer, &after);
    bytes_append(&footer, bytes_span(&index.groups));
    bytes_append(&footer, bytes_span(&after));
    bytes_free(&after);
    file_index_clear(&index);
    row_group_free(&rows);
    return footer;
}
