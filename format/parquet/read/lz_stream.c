#include "format/parquet/read/lz_stream.h"

#define HISTORY_BYTES (64 * KIB) /* LZ4 can reach no further, and snappy's usual compressors do not */
#define WINDOW_BYTES (256 * KIB - SLACK_BYTES)
#define LOOK_BYTES (32 * KIB)

typedef struct {
    page_source *source;
    byte_stream *input;
    const uint8_t *at, *start, *end; /* in its look-ahead */
    uint64_t packed_left, most;
    buffer *window;
    size_t written;    /* of the window, to the scratch file */
    uint64_t produced; /* in all */
    bool has_failed;
} lz_stream;

static bool look_on(lz_stream *self)
{
    byte_stream_skip(self->input, (size_t)(self->end - self->start));
    self->has_failed |= !self->packed_left || !byte_stream_look(self->input, LOOK_BYTES, self->source->why);
    span ahead = byte_stream_ahead(self->input);
    self->has_failed |= !ahead.size;
    size_t size = self->has_failed ? 0 : size_min(ahead.size, self->packed_left);
    self->packed_left -= size;
    self->at = self->start = ahead.data;
    self->end = ahead.data + size;
    return !self->has_failed;
}

ALWAYS_INLINE unsigned take_byte(lz_stream *self)
{
    return LIKELY(self->at < self->end) || look_on(self) ? *self->at++ : 0;
}

ALWAYS_INLINE uint64_t take_number(lz_stream *self, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)take_byte(self) << 8 * i;
    return value;
}

static bool has_input(const lz_stream *self)
{
    return !self->has_failed && (self->at < self->end || self->packed_left);
}

static void write_out(lz_stream *self)
{
    buffer *window = self->window;
    scratch_file *scratch = self->source->scratch;
    self->has_failed =
        self->has_failed ||
        !scratch->append(scratch, span_from(buffer_span(window), self->written), self->source->why);
    self->written = size_min(window->size, HISTORY_BYTES);
    memmove(window->data, window->data + window->size - self->written, self->written);
    window->size = self->written;
}

/* Returns how many of `size` bytes can be added to the window now. */
ALWAYS_INLINE size_t make_room(lz_stream *self, uint64_t size)
{
    if (UNLIKELY(self->window->size == WINDOW_BYTES))
        write_out(self);
    self->has_failed |= size > self->most - self->produced;
    return self->has_failed ? 0 : size_min(size, WINDOW_BYTES - self->window->size);
}

ALWAYS_INLINE void copy_literal(lz_stream *self, uint64_t size)
{
    for (size_t some; size && (self->at < self->end || look_on(self)) && (some = make_room(self, size));) {
        some = size_min(some, (size_t)(self->end - self->at));
        copy_with_slack(self->window->data + self->window->size, (span){self->at, some});
        self->at += some;
        self->window->size += some;
        self->produced += some;
        size -= some;
    }
}

ALWAYS_INLINE void copy_match(lz_stream *self, uint64_t distance, uint64_t size)
{
    self->has_failed |= !distance || distance > self->produced;
    buffer *window = self->window;
    for (size_t some; size && (some = make_room(self, size)); size -= some) {
        if (UNLIKELY(distance > window->size)) {
            scratch_file *scratch = self->source->scratch;
            write_out(self);
            some = size_min(some, distance);
            self->has_failed =
                self->has_failed || !scratch->read(scratch, window->data + window->size, some,
                                                   scratch->size - distance, self->source->why);
        } else {
            uint8_t *to = window->data + window->size;
            const uint8_t *from = to - distance;
            for (size_t i = 0; distance >= 8 && i < some; i += 8)
                memcpy(to + i, from + i, 8);
            for (size_t i = 0; distance < 8 && i < some; i++)
                to[i] = from[i];
        }
        window->size += some;
        self->produced += some;
    }
}

static lz_stream begin(page_source *source, byte_stream *input, uint64_t packed, uint64_t most)
{
    const uint8_t *at = byte_stream_ahead(input).data;
    return (lz_stream){source, input, at, at, at, packed, most, .window = buffer_new(WINDOW_BYTES)};
}

static bool end(lz_stream *self)
{
    byte_stream_skip(self->input, (size_t)(self->end - self->start));
    write_out(self);
    buffer_release(self->window);
    return !self->has_failed;
}

bool lz_stream_snappy(page_source *source, byte_stream *input, uint64_t packed, uint64_t most)
{
    enum { LITERAL, NEAR_COPY, COPY, FAR_COPY, LONG_LITERAL = 60 };
    lz_stream self = begin(source, input, packed, most);
    uint64_t stated = 0;
    for (unsigned shift = 0, byte = 0x80; byte & 0x80 && shift < 35; shift += 7) {
        byte = take_byte(&self);
        stated |= (uint64_t)(byte & 0x7f) << shift;
    }
    while (has_input(&self)) {
        unsigned tag = take_byte(&self), size = tag >> 2;
        if (tag % 4 == LITERAL)
            copy_literal(&self,
                         1 + (size < LONG_LITERAL ? size : take_number(&self, size - LONG_LITERAL + 1)));
        else if (tag % 4 == NEAR_COPY)
            copy_match(&self, (tag >> 5) << 8 | take_byte(&self), 4 + size % 8);
        else
            copy_match(&self, take_number(&self, tag % 4 == COPY ? 2 : 4), 1 + size);
    }
    return end(&self) && self.produced == stated;
}

static uint64_t take_lz4_size(lz_stream *self, uint64_t size)
{
    for (unsigned more = size == 15 ? 255 : 0; more == 255; size += more)
        more = take_byte(self);
    return size;
}

bool lz_stream_lz4(page_source *source, byte_stream *input, uint64_t packed, uint64_t most)
{
    lz_stream self = begin(source, input, packed, most);
    while (has_input(&self)) {
        unsigned token = take_byte(&self);
        copy_literal(&self, take_lz4_size(&self, token >> 4));
        if (!has_input(&self))
            break;
        uint64_t distance = take_number(&self, 2);
        copy_match(&self, distance, 4 + take_lz4_size(&self, token % 16));
    }
    return end(&self);
}
