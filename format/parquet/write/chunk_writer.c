#include "format/parquet/write/chunk_writer.h"

#include "common/base/word.h"
#include "format/parquet/schema.h"
#include "format/parquet/write/packing.h"

#define PAGE_BYTES (512 * KIB)
/* Integers that lie this close together pack as differences about as well as they would as indexes. */
#define NARROW_RANGE ((uint64_t)1 << 20)
enum { LENGTH_BYTES = 4, GROUPS_BETWEEN_FULL_TRIALS = 8, TRIAL_VALUES = 1024 };

static bool is_integer(const column_type *type)
{
    return schema_physical(type) == PHYSICAL_INT32 || schema_physical(type) == PHYSICAL_INT64;
}

static distinct_search search_for(const column_values *column, const bounds *range)
{
    distinct_search search = {column->count / 2, column->failed_dictionaries % GROUPS_BETWEEN_FULL_TRIALS, 0,
                              UINT64_MAX};
    if (is_integer(column->type)) {
        search.least = load_u64(range->least.data);
        search.spread = (load_u64(range->most.data) - search.least) & word_inside(column->type->width);
    }
    search.most /= search.spread < NARROW_RANGE ? 4 : 1;
    return search;
}

/* Both have SLACK_BYTES after them. */
ALWAYS_INLINE size_t shared_start(span a, span b)
{
    size_t size = 0, most = size_min(a.size, b.size);
    uint64_t difference;
    while (!(difference = load_u64(a.data + size) ^ load_u64(b.data + size)) && size + 8 < most)
        size += 8;
    return size_min(most, size + (difference ? (size_t)__builtin_ctzll(difference) / 8 : 8));
}

/* Whether most of each string is the start of the one before, as it is in a sorted column. */
static bool shares_starts(const column_values *column)
{
    const uint32_t *sizes = column_values_sizes(column);
    span last = {column->data->data, 0};
    size_t shared = 0, count = size_min(column->count, TRIAL_VALUES);
    for (size_t i = 0; i < count; i++) {
        span value = {last.data + last.size, sizes[i]};
        shared += shared_start(last, value);
        last = value;
    }
    return 3 * shared > 2 * (size_t)(last.data + last.size - column->data->data);
}

static uint8_t *begin_page(chunk_writer *self, size_t size)
{
    return buffer_room(&self->page, size);
}

static span page_up_to(const chunk_writer *self, const uint8_t *end)
{
    return (span){self->page->data, (size_t)(end - self->page->data)};
}

/* A codec may do better on whole integers, such as those that end in many zero bits. */
static bool packs_well(chunk_writer *self, const column_values *column)
{
    size_t count = size_min(column->count, TRIAL_VALUES), width = column->type->width;
    uint8_t *end =
        pack_differences(column->data->data, count, width, begin_page(self, packing_bound(count, width)));
    return page_writer_measure(&self->pages, page_up_to(self, end)) <=
           page_writer_measure(&self->pages, (span){column->data->data, count * width});
}

static parquet_encoding choose_encoding(chunk_writer *self, column_values *column, bounds *range)
{
    const column_type *type = column->type;
    if (is_integer(type))
        *range = bounds_of(column);
    bool has_dictionary = column->count && type->kind != TYPE_BOOL && type->kind != TYPE_NULL;
    if (has_dictionary) {
        has_dictionary = distinct_find(&self->distinct, column, search_for(column, range));
        column->failed_dictionaries = has_dictionary ? 0 : column->failed_dictionaries + 1;
    }
    if (!is_integer(type))
        *range = bounds_of(has_dictionary ? &self->distinct.entries : column);
    if (has_dictionary)
        return PARQUET_RLE_DICTIONARY;
    if (is_integer(type) && column->count)
        return packs_well(self, column) ? PARQUET_DELTA_BINARY_PACKED : PARQUET_PLAIN;
    if (!column->count || type->width ||
        type->kind == TYPE_DECIMAL) /* DuckDB reads a decimal in no other way */
        return PARQUET_PLAIN;
    return shares_starts(column) ? PARQUET_DELTA_BYTE_ARRAY : PARQUET_DELTA_LENGTH_BYTE_ARRAY;
}

ROW_LOOP static uint8_t *write_with_lengths(const uint8_t *from, const uint32_t *sizes, size_t count,
                                            uint8_t *to)
{
    for (size_t i = 0; i < count; from += sizes[i++])
        to = copy_with_slack(mempcpy(to, &sizes[i], LENGTH_BYTES), (span){from, sizes[i]});
    return to;
}

static void write_dictionary(chunk_writer *self)
{
    const column_values *entries = &self->distinct.entries;
    span content = buffer_span(entries->data);
    if (!entries->type->width) {
        uint8_t *to = begin_page(self, content.size + entries->count * LENGTH_BYTES);
        content = page_up_to(
            self, write_with_lengths(content.data, column_values_sizes(entries), entries->count, to));
    }
    page_writer_add(&self->pages, PAGE_DICTIONARY, PARQUET_PLAIN, entries->count, content);
}

/* The part of a column that one page has. */
typedef struct {
    size_t first_row, rows, first_value, count;
    span data;
} page_share;

ROW_LOOP static page_share next_share(const column_values *column, const page_share *last, size_t rows)
{
    page_share share = {last->first_row + last->rows,
                        rows,
                        last->first_value + last->count,
                        rows,
                        {last->data.data + last->data.size, 0}};
    if (column->count < column->rows) {
        const uint8_t *is_valid = column->is_valid->data + share.first_row;
        share.count = 0;
        for (size_t i = 0; i < rows; i++)
            share.count += is_valid[i];
    }
    size_t size = share.count * column->type->width;
    const uint32_t *sizes = column->type->width ? NULL : column_values_sizes(column) + share.first_value;
    for (size_t i = 0; sizes && i < share.count; i++)
        size += sizes[i];
    share.data.size = size;
    return share;
}

ROW_LOOP static uint8_t *write_levels(chunk_writer *self, const column_values *column,
                                      const page_share *share, uint8_t *start)
{
    uint8_t *to = start + LENGTH_BYTES;
    if (share->count == share->rows || !share->count) {
        to = pack_run(share->count > 0, share->rows, 1, to);
    } else {
        uint32_t *levels = (uint32_t *)buffer_room(&self->numbers, share->rows * sizeof *levels);
        const uint8_t *is_valid = column->is_valid->data + share->first_row;
        for (size_t i = 0, rows = share->rows; i < rows; i++)
            levels[i] = is_valid[i];
        to = pack_hybrid(levels, share->rows, 1, to);
    }
    memcpy(start, &(uint32_t){(uint32_t)(to - start - LENGTH_BYTES)}, LENGTH_BYTES);
    return to;
}

static uint8_t *write_flags(span flags, uint8_t *to)
{
    memset(to, 0, (flags.size + 7) / 8);
    for (size_t i = 0; i < flags.size; i++)
        to[i / 8] |= (uint8_t)((flags.data[i] & 1) << i % 8);
    return to + (flags.size + 7) / 8;
}

ROW_LOOP static uint8_t *write_prefixed(chunk_writer *self, const uint32_t *sizes, const page_share *share,
                                        uint8_t *to)
{
    size_t count = share->count;
    uint32_t *prefixes = (uint32_t *)buffer_room(&self->numbers, 2 * count * sizeof *prefixes),
             *suffixes = prefixes + count;
    span last = {share->data.data, 0};
    for (size_t i = 0; i < count; i++) {
        span value = {last.data + last.size, sizes[i]};
        prefixes[i] = (uint32_t)shared_start(last, value);
        suffixes[i] = sizes[i] - prefixes[i];
        last = value;
    }
    to = pack_differences((uint8_t *)prefixes, count, LENGTH_BYTES, to);
    to = pack_differences((uint8_t *)suffixes, count, LENGTH_BYTES, to);
    const uint8_t *from = share->data.data;
    for (size_t i = 0; i < count; from += sizes[i++])
        to = copy_with_slack(to, (span){from + prefixes[i], suffixes[i]});
    return to;
}

static void write_page(chunk_writer *self, const column_values *column, parquet_encoding encoding,
                       const page_share *share)
{
    bool is_indexed = encoding == PARQUET_RLE_DICTIONARY;
    size_t bound = packing_bound(share->rows, 1) + 2 * packing_bound(share->count, 4) +
                   (is_indexed ? 0 : share->data.size);
    uint8_t *to = write_levels(self, column, share, begin_page(self, bound));
    if (is_indexed) {
        unsigned width = bits_needed((self->distinct.entries.count - 1) | 1);
        *to++ = (uint8_t)width;
        to = pack_hybrid((const uint32_t *)self->distinct.indexes->data + share->first_value, share->count,
                         width, to);
    } else if (encoding == PARQUET_DELTA_BINARY_PACKED) {
        to = pack_differences(share->data.data, share->count, column->type->width, to);
    } else if (encoding == PARQUET_DELTA_BYTE_ARRAY) {
        to = write_prefixed(self, column_values_sizes(column) + share->first_value, share, to);
    } else if (encoding == PARQUET_PLAIN && !column->type->width) {
        to = write_with_lengths(share->data.data, column_values_sizes(column) + share->first_value,
                                share->count, to);
    } else if (column->type->kind == TYPE_BOOL) {
        to = write_flags(share->data, to);
    } else {
        if (encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY)
            to = pack_differences((const uint8_t *)(column_values_sizes(column) + share->first_value),
                                  share->count, LENGTH_BYTES, to);
        to = mempcpy(to, share->data.data, share->data.size);
    }
    page_writer_add(&self->pages, PAGE_DATA, encoding, share->rows, page_up_to(self, to));
}

chunk_summary chunk_writer_add(chunk_writer *self, column_values *column)
{
    size_t start = buffer_span(self->pages.out).size, size = column->data->size;
    self->pages.plain_bytes = 0;
    chunk_summary summary = {.nulls = column->rows - column->count};
    summary.encoding = choose_encoding(self, column, &summary.range);
    if (column->type->kind == TYPE_FLOAT && !summary.range.are_known)
        summary.nans = bounds_count_nans(column);
    if (summary.encoding == PARQUET_RLE_DICTIONARY) {
        write_dictionary(self);
        summary.dictionary_bytes = self->pages.out->size - start;
        size = column->count * sizeof(uint16_t);
    }
    size_t page_rows = column->rows / (size / PAGE_BYTES + 1) + 1;
    for (page_share share = {.data.data = column->data->data}; share.first_row + share.rows < column->rows;) {
        share = next_share(column, &share, size_min(page_rows, column->rows - share.first_row - share.rows));
        write_page(self, column, summary.encoding, &share);
    }
    summary.stored_bytes = self->pages.out->size - start;
    summary.plain_bytes = self->pages.plain_bytes;
    return summary;
}

void chunk_writer_free(chunk_writer *self)
{
    page_writer_free(&self->pages);
    distinct_free(&self->distinct);
    buffer_release(self->page);
    buffer_release(self->numbers);
    self->page = self->numbers = NULL;
}
