#include "storage/byte_stream.h"

#include <stdlib.h>

#define MOST_LOOK_BYTES (128 * KIB)

static ssize_t produce(byte_stream *input, uint8_t *to, size_t size, failure *why)
{
    ssize_t got = input->ended ? 0 : input->produce(input, to, size, why);
    input->ended = got == 0;
    return got;
}

static void drop_taken(byte_stream *input)
{
    span rest = byte_stream_ahead(input);
    if (rest.size == 0 && input->ahead.capacity > 4 * MOST_LOOK_BYTES)
        bytes_free(&input->ahead);
    else if (input->ahead_start)
        memmove(input->ahead.data, rest.data, rest.size);
    input->ahead.size = rest.size;
    input->ahead_start = 0;
}

bool byte_stream_look(byte_stream *input, size_t least, failure *why)
{
    while (!input->ended && byte_stream_ahead(input).size < least) {
        drop_taken(input);
        /* Steps grow with the text, so that a small file takes little memory. */
        size_t step =
            size_clamp(input->offset + input->ahead.size, BYTE_STREAM_FIRST_LOOK_BYTES, MOST_LOOK_BYTES);
        step = size_max(step, least - input->ahead.size);
        ssize_t got = produce(input, bytes_reserve(&input->ahead, step), step, why);
        if (got < 0)
            return false;
        bytes_grew(&input->ahead, (size_t)got);
    }
    return true;
}

bool byte_stream_look_further(byte_stream *input, size_t unfinished, size_t limit, failure *why)
{
    /* A short row waits for one byte only, since a pipe may have no more for a long time. */
    size_t more = unfinished < MOST_LOOK_BYTES || unfinished > limit ? 0 : limit - unfinished;
    return byte_stream_look(input, byte_stream_ahead(input).size + size_min(more, unfinished) + 1, why);
}

void byte_stream_skip(byte_stream *input, size_t size)
{
    input->ahead_start += size;
    input->offset += size;
}

static ssize_t produce_at_offset(byte_stream *input, uint8_t *to, size_t size, failure *why)
{
    return input->read_at(input, to, size, input->offset + byte_stream_ahead(input).size, why);
}

void byte_stream_seek(byte_stream *input, uint64_t offset)
{
    input->produce = produce_at_offset;
    input->offset = offset;
    input->ahead_start = input->ahead.size;
    input->ended = false;
}

ssize_t byte_stream_read(byte_stream *input, uint8_t *to, size_t size, failure *why)
{
    span ahead = byte_stream_ahead(input);
    if (ahead.size) {
        size = size_min(size, ahead.size);
        memcpy(to, ahead.data, size);
        byte_stream_skip(input, size);
        return (ssize_t)size;
    }
    drop_taken(input);
    ssize_t got = produce(input, to, size, why);
    input->offset += got > 0 ? (size_t)got : 0;
    return got;
}

void byte_stream_unread(byte_stream *input, span tail)
{
    input->offset -= tail.size;
    if (byte_stream_ahead(input).size) {
        input->ahead_start -= tail.size; /* the tail was copied from there */
        return;
    }
    drop_taken(input);
    bytes_append(&input->ahead, tail);
}

size_t made_bytes_take(made_bytes *made, uint8_t *to, size_t size)
{
    size = size_min(size, made->text.size - made->taken);
    if (size)
        memcpy(to, made->text.data + made->taken, size);
    if ((made->taken += size) == made->text.size)
        made->taken = made->text.size = 0;
    return size;
}

void byte_stream_free(byte_stream *input)
{
    while (input) {
        byte_stream *below = input->below;
        if (input->release)
            input->release(input);
        bytes_free(&input->ahead);
        free(input);
        input = below;
    }
}
