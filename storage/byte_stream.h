/* A stream of bytes with look-ahead. Streams stack: a file, then a decompressor, then a converter. */
#pragma once

#include "common/base/failure.h"

#include <sys/types.h>

#define BYTE_STREAM_FIRST_LOOK_BYTES (8 * KIB)

typedef struct byte_stream byte_stream;

/* The first member of each kind of stream, which is one allocation. */
struct byte_stream {
    /* Returns how much it wrote, which is 0 only at the end, or -1. */
    ssize_t (*produce)(byte_stream *self, uint8_t *to, size_t size, failure *why);
    void (*release)(byte_stream *self); /* or NULL */
    byte_stream *below;                 /* owned, or NULL */
    const char *name;
    /* Reads from any place, and leaves the stream where it is. Returns fewer than `size` bytes only at the
     * end, or -1. NULL unless these are the stored bytes of a regular file or an object. */
    ssize_t (*read_at)(byte_stream *self, uint8_t *to, size_t size, uint64_t offset, failure *why);

    uint64_t offset; /* of the first byte not yet taken */
    bool ended;      /* nothing follows the look-ahead */
    bytes ahead;
    size_t ahead_start;
};

/* Has SLACK_BYTES after it, and lasts until the stream is next read or looked at. */
static inline span byte_stream_ahead(const byte_stream *input)
{
    return input->ahead.data ? span_from(bytes_span(&input->ahead), input->ahead_start) : span_of("");
}

/* Reads until the look-ahead holds `least` bytes or the stream ends. */
bool byte_stream_look(byte_stream *input, size_t least, failure *why);
/* Lengthens the look-ahead for a reader that found `unfinished` bytes at its end too few, and will scan
 * them again: by enough to keep those scans linear, and little past `limit` such bytes. */
bool byte_stream_look_further(byte_stream *input, size_t unfinished, size_t limit, failure *why);
void byte_stream_skip(byte_stream *input, size_t size); /* of the look-ahead */

/* Reads on from another place, in a stream that has `read_at`. */
void byte_stream_seek(byte_stream *input, uint64_t offset);

/* As `produce`, but the look-ahead comes first. `to` has SLACK_BYTES after `size`. */
ssize_t byte_stream_read(byte_stream *input, uint8_t *to, size_t size, failure *why);
/* Gives back the end of what was just read. */
void byte_stream_unread(byte_stream *input, span tail);

/* What a stream has made a step at a time, and not yet handed on. */
typedef struct {
    bytes text;
    size_t taken;
} made_bytes;

/* Moves up to `size` of them. With the last, `text` becomes empty for the next step. */
size_t made_bytes_take(made_bytes *made, uint8_t *to, size_t size);

void byte_stream_free(byte_stream *input); /* and those below it; takes NULL */
