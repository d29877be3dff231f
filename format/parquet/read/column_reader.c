#include "format/parquet/read/column_reader.h"

#include <stdlib.h>

void column_reader_init(column_reader *self, page_source *source, const slice_column *about, uint64_t rows,
                        size_t capacity)
{
    *self = (column_reader){
        *about,
        .indexes = reallocate(NULL, capacity, sizeof(uint32_t)),
        .values = reallocate(NULL, capacity, sizeof(span)),
        .is_valid = reallocate(NULL, capacity, sizeof(uint32_t)),
        .capacity = capacity,
        .walk = {source, about->codec, about->offset, about->offset + about->stored_bytes},
        .rows_left = rows,
        .decoder = {source, &self->about.type, &self->dictionary},
    };
}

void column_reader_free(column_reader *self)
{
    page_source *source = self->walk.source;
    dictionary_free(&self->dictionary, source);
    values_free(&self->decoder);
    cursor_close(&self->levels.cursor);
    source_release(source, &self->page_block);
    source_release(source, &self->walk.stored.block);
    free(self->indexes);
    free(self->values);
    free(self->is_valid);
}

/* Moves `page` on to the values. */
static bool open_levels(column_reader *self, const page_header *header, page_bytes *page)
{
    page_source *source = self->walk.source;
    uint64_t start = header->repetition_bytes, size = header->level_bytes;
    self->has_older_levels = false;
    if (header->kind == PAGE_DATA && self->about.is_optional &&
        header->level_encoding == PARQUET_BIT_PACKED) {
        self->has_older_levels = true;
        size = ((uint64_t)header->values + 7) / 8;
    } else if (header->kind == PAGE_DATA && self->about.is_optional) {
        uint32_t stated;
        cursor_open(&self->levels.cursor, source, *page);
        if (!cursor_u32(&self->levels.cursor, &stated))
            return false;
        start = sizeof stated;
        size = header->level_encoding == PARQUET_RLE ? stated : UINT32_MAX;
    }
    if (start + size > page->size)
        return source_fail(source, "a page's list of nulls cannot be read");
    self->older_levels = page_bytes_part(*page, start, size);
    self->older_level = 0;
    hybrid_open(&self->levels, source, self->older_levels, 1);
    *page = page_bytes_part(*page, start + size, page->size - start - size);
    return true;
}

/* The dictionary is loaded only for a page that needs it: writers give one up partway through a chunk. */
static bool open_page(column_reader *self, const page_header *header)
{
    bool is_indexed = encoding_is_dictionary(header->encoding);
    if (is_indexed && !self->has_dictionary)
        return source_fail(self->walk.source, "a column's dictionary is missing");
    if (is_indexed && !self->dictionary.is_loaded &&
        !dictionary_load(&self->dictionary, &self->walk, &self->dictionary_header, self->about.type.width))
        return false;
    self->is_indexed = is_indexed && dictionary_is_in_memory(&self->dictionary);
    self->page_rows = header->values;
    page_bytes page;
    return page_unpack(&self->walk, header, false, &self->page_block, &page) &&
           open_levels(self, header, &page) && values_open(&self->decoder, header->encoding, page);
}

/* Opens the next page that has a row beyond the *skipped, and takes off those that it passes. */
static bool next_page(column_reader *self, uint64_t *skipped)
{
    for (page_header header; page_next(&self->walk, &header);) {
        if (header.kind == PAGE_DICTIONARY) {
            if (self->has_dictionary)
                return source_fail(self->walk.source, "a column has two dictionaries");
            self->has_dictionary = true;
            self->dictionary_header = header;
            /* A distant storage is read front to back. */
            if (!*skipped &&
                !dictionary_load(&self->dictionary, &self->walk, &header, self->about.type.width))
                return false;
        } else if (header.kind == PAGE_DATA || header.kind == PAGE_DATA_V2) {
            if (header.values > self->rows_left)
                return source_fail(self->walk.source, "a column has more values than its row group has rows");
            self->rows_left -= header.values;
            if (header.values > *skipped)
                return open_page(self, &header);
            *skipped -= header.values;
        }
    }
    return false;
}

bool column_reader_prepare(column_reader *self, size_t *rows)
{
    bool has_batch = self->at < self->count;
    if (!has_batch && !self->page_rows && !next_page(self, &(uint64_t){0}))
        return false;
    *rows = size_min(*rows, has_batch ? self->count - self->at : size_min(self->page_rows, self->capacity));
    return true;
}

/* The first of them is in a byte's top bit. */
static bool read_older_levels(column_reader *self, uint32_t *levels, size_t count)
{
    for (size_t i = 0; i < count; i++, self->older_level++) {
        uint8_t byte;
        if (!page_bytes_copy(self->walk.source, page_bytes_part(self->older_levels, self->older_level / 8, 1),
                             &byte))
            return false;
        levels[i] = (unsigned)byte >> (7 - self->older_level % 8) & 1U;
    }
    return true;
}

/* Leaves in `is_valid` the levels of at least `rows` rows, and gives how many of those are not null. */
ROW_LOOP static bool read_levels(column_reader *self, size_t rows, size_t *valid)
{
    size_t more = rows - size_min(rows, self->level_count);
    uint32_t *levels = self->is_valid + self->level_count, count = 0;
    if (!(self->has_older_levels ? read_older_levels(self, levels, more)
                                 : hybrid_read(&self->levels, levels, more)))
        return false;
    self->level_count += more;
    for (size_t i = 0; i < rows; i++)
        count += self->is_valid[i];
    *valid = count;
    return true;
}

static void spread_over_nulls(column_reader *self, size_t rows, size_t valid)
{
    const uint32_t *is_valid = self->is_valid;
    uint32_t *indexes = self->indexes, null = self->dictionary.count;
    span *values = self->values;
    for (size_t row = rows; self->is_indexed && row > valid; row--) {
        valid -= is_valid[row - 1];
        indexes[row - 1] = is_valid[row - 1] ? indexes[valid] : null;
    }
    for (size_t row = rows; !self->is_indexed && row > valid; row--) {
        valid -= is_valid[row - 1];
        values[row - 1] = is_valid[row - 1] ? values[valid] : NULL_VALUE;
    }
}

static bool make_batch(column_reader *self, size_t rows)
{
    bool has_levels = self->about.is_optional && (self->level_count || self->has_older_levels ||
                                                  !hybrid_pass_run(&self->levels, 1, rows));
    size_t valid = rows;
    if (has_levels && !read_levels(self, rows, &valid))
        return false;
    size_t got = valid;
    if (valid && !(self->is_indexed ? values_read_indexes(&self->decoder, self->indexes, valid)
                                    : self->decoder.read(&self->decoder, self->values, &got)))
        return false;
    if (got < valid && !has_levels) {
        self->levels.run_left += self->about.is_optional ? rows - got : 0;
        rows = got;
    } else if (got < valid) {
        size_t seen = 0;
        for (rows = 0; seen < got; rows++)
            seen += self->is_valid[rows];
    }
    if (has_levels) {
        spread_over_nulls(self, rows, got);
        self->level_count -= rows;
        memmove(self->is_valid, self->is_valid + rows, self->level_count * sizeof *self->is_valid);
    }
    self->longest = self->is_indexed ? self->dictionary.longest : self->decoder.longest;
    self->page_rows -= rows;
    self->count = rows;
    self->at = 0;
    return true;
}

bool column_reader_fill(column_reader *self, size_t *rows)
{
    if (self->at == self->count && !make_batch(self, *rows))
        return false;
    *rows = size_min(*rows, self->count - self->at);
    return true;
}

bool column_reader_skip(column_reader *self, uint64_t rows)
{
    size_t batched = self->count - self->at;
    if (rows >= batched + self->page_rows) {
        rows -= batched + self->page_rows;
        self->at = self->count = self->page_rows = self->level_count = 0;
        if (rows && !next_page(self, &rows))
            return false;
    }
    for (size_t some; rows; rows -= some, self->at += some) {
        some = rows;
        if (!column_reader_prepare(self, &some) || !column_reader_fill(self, &some))
            return false;
    }
    return true;
}

void column_reader_values(const column_reader *self, size_t count, span *values)
{
    if (self->is_indexed)
        dictionary_gather(&self->dictionary, self->indexes + self->at, count, values);
    else
        memcpy(values, self->values + self->at, count * sizeof *values);
}
