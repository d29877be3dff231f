#include "format/parquet/read/values.h"

#include "common/base/group.h"

enum { LENGTH_BYTES = 4 };

ROW_LOOP static void point_at(const uint8_t *first, size_t stride, size_t width, span *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (span){first + i * stride, width};
}

static size_t count_in_window(const value_decoder *self, size_t count)
{
    return size_clamp(self->source->window_bytes / self->type->width, 1, count);
}

static bool read_fixed(value_decoder *self, span *values, size_t *count)
{
    size_t width = self->type->width;
    if (cursor_ready(&self->data) < *count * width)
        *count = count_in_window(self, *count);
    if (!cursor_need(&self->data, *count * width))
        return false;
    point_at(self->data.at, width, width, values, *count);
    self->data.at += *count * width;
    return true;
}

static bool need_value(value_decoder *self, size_t extra, uint64_t size)
{
    if (size > self->source->value_limit_bytes && extra + size <= cursor_rest(&self->data).size)
        return source_fail_long_value(self->source);
    return cursor_need(&self->data, extra + size);
}

static bool read_strings(value_decoder *self, span *values, size_t *count)
{
    page_cursor *data = &self->data;
    if (!cursor_need(data, LENGTH_BYTES) || !need_value(self, LENGTH_BYTES, (uint32_t)load_u64(data->at)))
        return false;
    const uint8_t *at = data->at, *end = data->end;
    size_t got = 0, longest = 0;
    for (size_t wanted = *count; got < wanted; got++) {
        size_t size = (uint32_t)load_u64(at);
        if (LENGTH_BYTES + size > (size_t)(end - at))
            break;
        values[got] = (span){at + LENGTH_BYTES, size};
        longest = size_max(longest, size);
        at += LENGTH_BYTES + size;
    }
    data->at = at;
    self->longest = longest;
    *count = got;
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is that of value_decoder.read */
static bool read_flags(value_decoder *self, span *values, size_t *count)
{
    static const uint8_t flags[2 + SLACK_BYTES] = {0, 1};
    uint32_t bits[GROUP_ROWS];
    if (!hybrid_read(&self->runs, bits, *count))
        return false;
    for (size_t i = 0; i < *count; i++)
        values[i] = (span){flags + bits[i], 1};
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is that of value_decoder.read */
static bool read_differences(value_decoder *self, span *values, size_t *count)
{
    uint8_t *numbers = source_reserve(self->source, &self->made, *count * sizeof(uint64_t));
    point_at(numbers, sizeof(uint64_t), self->type->width, values, *count);
    return delta_read(&self->numbers, (uint64_t *)numbers, *count);
}

static bool read_split(value_decoder *self, span *values, size_t *count)
{
    size_t width = self->type->width, some = *count = count_in_window(self, *count);
    uint64_t each = self->streams.size / width;
    if (some > each - self->taken)
        return source_fail(self->source, "a page has fewer values than it says");
    uint8_t *to = source_reserve(self->source, &self->made, some * width), copy[GROUP_ROWS];
    for (size_t byte = 0; byte < width; byte++) {
        if (!page_bytes_copy(self->source, page_bytes_part(self->streams, byte * each + self->taken, some),
                             copy))
            return false;
        for (size_t i = 0; i < some; i++)
            to[i * width + byte] = copy[i];
    }
    self->taken += some;
    point_at(to, width, width, values, some);
    return true;
}

/* The next value's length, and that of the prefix that it shares, unless they are known already. */
static bool peek_lengths(value_decoder *self, bool has_prefix)
{
    if (self->has_pending)
        return true;
    self->has_pending = true;
    self->pending[1] = 0;
    bool ok = delta_read(&self->numbers, &self->pending[0], 1) &&
              (!has_prefix || delta_read(&self->prefixes, &self->pending[1], 1));
    self->pending[0] &= UINT32_MAX;
    self->pending[1] &= UINT32_MAX;
    return ok;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is that of value_decoder.read */
static bool read_sized_in_memory(value_decoder *self, span *values, size_t *count)
{
    uint64_t sizes[GROUP_ROWS];
    if (!delta_read(&self->numbers, sizes, *count))
        return false;
    size_t total = 0, longest = 0;
    for (size_t i = 0; i < *count; i++) {
        total += (uint32_t)sizes[i];
        longest = size_max(longest, (uint32_t)sizes[i]);
    }
    if (!cursor_need(&self->data, total))
        return false;
    const uint8_t *at = self->data.at;
    for (size_t i = 0, all = *count; i < all; at += values[i++].size)
        values[i] = (span){at, (uint32_t)sizes[i]};
    self->data.at = at;
    self->longest = longest;
    return true;
}

/* Room for one more value in `made`, or NULL if it must wait for the next read. */
static uint8_t *make_value(value_decoder *self, bool is_first, size_t size, span *value)
{
    if (is_first) {
        source_reserve(self->source, &self->made, size_max(size, self->source->window_bytes));
        self->longest = 0;
    }
    buffer *made = self->made;
    if (size > made->capacity - made->size)
        return NULL;
    *value = (span){made->data + made->size, size};
    self->longest = size_max(self->longest, size);
    made->size += size;
    return made->data + made->size - size;
}

static bool read_joined(value_decoder *self, span *values, size_t *count, bool has_prefix)
{
    span previous = buffer_span(self->previous);
    size_t got = 0;
    for (; got < *count; previous = values[got++]) {
        if (!peek_lengths(self, has_prefix) || !need_value(self, 0, self->pending[0]))
            return false;
        size_t suffix = self->pending[0], prefix = self->pending[1], size = prefix + suffix;
        if (prefix > previous.size || (self->type->width && size != self->type->width))
            return source_fail(self->source, "a value's length is impossible");
        if (size > self->source->value_limit_bytes)
            return source_fail_long_value(self->source);
        uint8_t *to = make_value(self, !got, size, &values[got]);
        if (!to)
            break;
        memcpy(mempcpy(to, previous.data, prefix), self->data.at, suffix);
        self->data.at += suffix;
        self->has_pending = false;
    }
    *count = got;
    if (has_prefix) {
        memcpy(source_reserve(self->source, &self->previous, previous.size), previous.data, previous.size);
        self->previous->size = previous.size;
    }
    return true;
}

static bool read_sized(value_decoder *self, span *values, size_t *count)
{
    return read_joined(self, values, count, false);
}

static bool read_prefixed(value_decoder *self, span *values, size_t *count)
{
    return read_joined(self, values, count, true);
}

ROW_LOOP bool values_read_indexes(value_decoder *self, uint32_t *indexes, size_t count)
{
    if (!hybrid_read(&self->runs, indexes, count))
        return false;
    uint32_t greatest = 0;
    for (size_t i = 0; i < count; i++)
        greatest = indexes[i] > greatest ? indexes[i] : greatest;
    return !count || greatest < self->dictionary->count ||
           source_fail(self->source, "a value is not in its dictionary");
}

static bool read_entries(value_decoder *self, span *values, size_t *count)
{
    size_t got = 0;
    for (; got < *count; got++) {
        uint32_t index = (uint32_t)self->pending[0];
        page_bytes entry;
        if ((!self->has_pending && !values_read_indexes(self, &index, 1)) ||
            !dictionary_locate(self->dictionary, self->source, index, &entry))
            return false;
        if (entry.size > self->source->value_limit_bytes)
            return source_fail_long_value(self->source);
        uint8_t *to = make_value(self, !got, entry.size, &values[got]);
        self->has_pending = !to;
        self->pending[0] = index;
        if (!to)
            break;
        if (!page_bytes_copy(self->source, entry, to))
            return false;
    }
    *count = got;
    return true;
}

static bool open_indexes(value_decoder *self)
{
    bool is_empty = !cursor_rest(&self->data).size;
    if (!is_empty && !cursor_need(&self->data, 1))
        return false;
    unsigned width = is_empty ? 0 : *self->data.at++;
    self->read = read_entries;
    hybrid_open(&self->runs, self->source, cursor_rest(&self->data), width);
    return width <= 32 || source_fail(self->source, "an index has over 32 bits");
}

static bool open_flags(value_decoder *self, uint64_t encoding, page_bytes page)
{
    self->read = read_flags;
    size_t length_bytes = size_min(LENGTH_BYTES, page.size);
    if (encoding == PARQUET_PLAIN)
        hybrid_open_bits(&self->runs, self->source, page);
    else
        hybrid_open(&self->runs, self->source, page_bytes_part(page, length_bytes, page.size - length_bytes),
                    1);
    return true;
}

static bool open_sized(value_decoder *self, bool has_prefixes, page_bytes page)
{
    if ((has_prefixes && !delta_open_first(&self->prefixes, self->source, &page)) ||
        !delta_open_first(&self->numbers, self->source, &page))
        return false;
    cursor_open(&self->data, self->source, page);
    self->read = has_prefixes                      ? read_prefixed
                 : page.data && !self->type->width ? read_sized_in_memory
                                                   : read_sized;
    return true;
}

bool values_open(value_decoder *self, uint64_t encoding, page_bytes page)
{
    size_t width = self->longest = self->type->width;
    self->has_pending = false;
    source_release(self->source, &self->previous);
    cursor_open(&self->data, self->source, page);
    if (width > self->source->value_limit_bytes)
        return source_fail_long_value(self->source);
    if (self->type->kind == TYPE_BOOL) {
        if (encoding == PARQUET_PLAIN || encoding == PARQUET_RLE)
            return open_flags(self, encoding, page);
    } else if (encoding_is_dictionary(encoding)) {
        return open_indexes(self);
    } else if (encoding == PARQUET_PLAIN) {
        self->read = width ? read_fixed : read_strings;
        return true;
    } else if (encoding == PARQUET_DELTA_BINARY_PACKED && (width == 4 || width == 8)) {
        self->read = read_differences;
        return delta_open(&self->numbers, self->source, page);
    } else if (encoding == PARQUET_DELTA_LENGTH_BYTE_ARRAY || encoding == PARQUET_DELTA_BYTE_ARRAY) {
        return open_sized(self, encoding == PARQUET_DELTA_BYTE_ARRAY, page);
    } else if (encoding == PARQUET_BYTE_STREAM_SPLIT && width) {
        self->read = read_split;
        self->streams = page;
        self->taken = 0;
        return page.size % width == 0 || source_fail(self->source, "a page's sizes are impossible");
    }
    return fail(self->source->why, STATUS_INPUT,
                "Parquet's encoding %u cannot be read for a column of type %s", (unsigned)encoding,
                column_type_name(self->type));
}

void values_free(value_decoder *self)
{
    cursor_close(&self->data);
    cursor_close(&self->runs.cursor);
    cursor_close(&self->numbers.cursor);
    cursor_close(&self->prefixes.cursor);
    source_release(self->source, &self->made);
    source_release(self->source, &self->previous);
}
