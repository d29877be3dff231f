/* A stream of bytes with look-ahead. Sources stack: a file, then a decompressor, then a converter. */
#pragma once

#include "common/failure.h"

#include <sys/types.h>

typedef struct source source;

/* The first member of each kind of source, which is one allocation. */
struct source {
    /* Returns how much it wrote, which is 0 only at the end, or -1. */
    ssize_t (*produce)(source *self, uint8_t *to, size_t size, failure *why);
    void (*release)(source *self); /* or NULL */
    source *below;                 /* owned, or NULL */
    const char *name;

    uint64_t offset; /* of the first byte not yet taken */
    bool ended;      /* nothing follows the look-ahead */
    bytes ahead;
    size_t ahead_start;
};

/* Has SLACK_BYTES after it, and lasts until the source is next read or looked at. */
static inline span source_ahead(const source *input)
{
    return input->ahead.data ? span_from(bytes_span(&input->ahead), input->ahead_start) : span_of("");
}

/* Reads until the look-ahead holds `least` bytes or the source ends. */
bool source_look(source *input, size_t least, failure *why);
/* Lengthens the look-ahead for a reader that found `unfinished` bytes at its end too few, and will scan
 * them again: by enough to keep those scans linear, and little past `limit` such bytes. */
bool source_look_further(source *input, size_t unfinished, size_t limit, failure *why);
void source_skip(source *input, size_t size); /* of the look-ahead */

/* As `produce`, but the look-ahead comes first. `to` has SLACK_BYTES after `size`. */
ssize_t source_read(source *input, uint8_t *to, size_t size, failure *why);
/* Gives back the end of what was just read. */
void source_unread(source *input, span tail);

void source_free(source *input); /* and those below it; takes NULL */
