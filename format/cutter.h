/* Cuts a stream's text into runs of whole rows. Where the cuts fall depends on the text alone. */
#pragma once

#include "common/base/arena.h"
#include "format/text/row.h"
#include "storage/byte_stream.h"

enum { EXPECTED_EXPANSION = 8 }; /* of a compressed file */

typedef struct {
    byte_stream *text;
    const dialect *format;
    size_t chunk_bytes, row_limit_bytes;
    uint64_t expected_bytes; /* a guess at the whole text's size, to keep small files in small buffers */
    long_row_permit *permit; /* or NULL */
    bool is_cut_short;       /* by a row over the limit */
    bool is_at_end;          /* only blank text follows the last chunk */
    failure problem;         /* met in looking for that, and kept for the next call */
} cutter;

/* Gives the next chunk's text, or NULL at the end. */
bool cutter_next(cutter *state, buffer **next, failure *why);
