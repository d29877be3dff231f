#include "format/cutter.h"

#include "format/text/furniture.h"
#include "format/text/scanner.h"

/* How far past `chunk_bytes` the first read goes, in the hope of a row end. */
#define OVERSHOOT_BYTES (4 * KIB)

/* The last row of a chunk starts before `chunk_bytes`, so in a chunk this long it is over the limit. */
static size_t longest_chunk(const cutter *state)
{
    return state->chunk_bytes + state->row_limit_bytes + sizeof "\r\n";
}

/* Returns 0 if only more text can tell. */
static size_t find_cut(cutter *state, span text, bool more)
{
    size_t longest = longest_chunk(state);
    if (text.size < longest)
        return text.size ? scanner_cut(state->format, text, state->chunk_bytes, more) : 0;
    size_t cut = scanner_cut(state->format, (span){text.data, longest}, state->chunk_bytes, true);
    state->is_cut_short = cut == 0;
    return cut ? cut : longest;
}

/* Reads until `block` holds `least` bytes or the text ends. */
static bool fill(cutter *state, buffer **block, size_t least, bool *more, failure *why)
{
    while (*more && (*block)->size < least) {
        if (state->permit)
            long_row_permit_take(state->permit, least);
        if ((*block)->size == (*block)->capacity)
            buffer_grow(block, least > state->chunk_bytes ? least + OVERSHOOT_BYTES : least);
        buffer *text = *block;
        size_t room = size_min(text->capacity, least + OVERSHOOT_BYTES) - text->size;
        ssize_t got = byte_stream_read(state->text, text->data + text->size, room, why);
        if (got < 0)
            return false;
        text->size += (size_t)got;
        *more = got > 0;
    }
    return true;
}

/* It takes room for one byte more to find that the text has ended. */
static size_t first_capacity(const cutter *state)
{
    size_t whole = size_max(state->chunk_bytes, OVERSHOOT_BYTES);
    if (state->text->offset > state->expected_bytes)
        return whole;
    return size_min(whole, state->expected_bytes - state->text->offset + 1);
}

static bool read_chunk(cutter *state, buffer **block, failure *why)
{
    size_t least = state->chunk_bytes, cut = 0;
    for (bool more = true; more && cut == 0;) {
        if (!fill(state, block, least, &more, why))
            return false;
        size_t size = (*block)->size;
        cut = find_cut(state, buffer_span(*block), more);
        /* Doubling the excess keeps the scans of a long row linear. */
        if (more)
            least = size_min(size + (size - state->chunk_bytes) + 1, longest_chunk(state));
    }
    byte_stream_unread(state->text, span_from(buffer_span(*block), cut));
    (*block)->size = cut;
    return true;
}

static bool take_chunk(cutter *state, buffer **next, failure *why)
{
    span ahead = byte_stream_ahead(state->text);
    if (state->is_cut_short || (state->text->ended && ahead.size == 0))
        return true;
    size_t cut = find_cut(state, ahead, !state->text->ended);
    if (cut) {
        *next = buffer_copy((span){ahead.data, cut});
        byte_stream_skip(state->text, cut);
        return true;
    }
    buffer *block = buffer_new(first_capacity(state));
    bool ok = read_chunk(state, &block, why);
    if (ok && block->size)
        *next = buffer_tighten(buffer_hold(block));
    buffer_release(block);
    return ok;
}

static bool is_at_end(cutter *state)
{
    for (;;) {
        span rest = byte_stream_ahead(state->text);
        if (rest.size > MOST_BLANK_END_BYTES || !furniture_is_blank(state->format, rest))
            return false;
        if (state->text->ended)
            return true;
        if (!byte_stream_look(state->text, rest.size + 1, &state->problem))
            return false;
    }
}

bool cutter_next(cutter *state, buffer **next, failure *why)
{
    *next = NULL;
    if (state->problem.status != STATUS_OK) {
        *why = state->problem;
        return false;
    }
    if (!take_chunk(state, next, why))
        return false;
    state->is_at_end = *next && !state->is_cut_short && is_at_end(state);
    return true;
}
