/* A pile is one partition of a sealed store. This reads it back as records. */
#pragma once

#include "worker/run/lane.h"

typedef struct {
    store *records;
    size_t part;
} pile;

static inline part_size pile_size(pile stored)
{
    return store_size(stored.records, stored.part);
}

/* Whether a lane can index all of it at once. */
bool pile_fits(const lane *self, pile stored);
/* Reads all of it into the lane's table, with `extra_bytes` of aligned room at `*extra`. */
bool pile_load(lane *self, pile stored, size_t extra_bytes, span *records, void **extra);

typedef struct {
    store_reader reader;
    buffer *window;
    size_t window_bytes;
    span unread;
    const uint8_t *group_start;
} pile_reader;

/* `window_bytes` is how much to read at a time; 0 for the usual. */
pile_reader pile_open(const lane *self, store_reader reader, size_t window_bytes);
void pile_close(pile_reader *reader);
/* Fills a prepared group, which stays valid until the next call. It is empty at the end. */
bool pile_next(lane *self, pile_reader *reader, group *records);
/* As many whole records as one window holds, stopping soon after `max_records`; none at the end. */
bool pile_next_block(lane *self, pile_reader *reader, group *scratch, uint64_t max_records, span *block,
                     uint64_t *count);

/* Calls `visit` on each group of records of `width` fields, which is the lane's source group. */
typedef bool pile_visitor(lane *self, group *records, void *context);
bool pile_visit(lane *self, store_reader reader, size_t width, pile_visitor *visit, void *context);

/* A store of this lane's own on disk, and the router that fills it, for a pile that does not fit. */
store *pile_begin_split(lane *self, router *out, size_t parts, side which,
                        atomic_uint_least64_t *spilled_bytes);
/* `ok` is how the filling went. Closes the router either way. */
bool pile_end_split(lane *self, router *out, bool ok);
/* Into how many parts to split a pile for each to fit. */
size_t pile_split_parts(const lane *self, pile stored);
