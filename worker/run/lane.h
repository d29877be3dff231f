/* A lane is one thread's share of a run: the buffers that it alone uses. Functions that take a lane and
 * return false have filled its `why`, unless the run was cancelled. */
#pragma once

#include "format/text/scanner.h"
#include "worker/emit/emitter.h"
#include "worker/map/data_file.h"
#include "worker/run/run.h"
#include "worker/shuffle/router.h"

/* Room for fields that are made, not borrowed. Nothing in it moves until it is cleared. */
typedef struct {
    buffer **blocks;
    size_t block_count;
    uint8_t *next, *end;
} arena;

/* What a lane keeps for the records that enter one join. One more, after the last, is for output rows. */
typedef struct {
    group input;           /* as the join before made them */
    arena made;            /* their keys */
    size_t long_key_bytes; /* while one very long key is there */
    group fetched;         /* from the build side */
    router route;
    uint64_t matched_gap, unmatched_gaps[2]; /* keys until the next is sampled */
    uint64_t heaviest_pairs;
} stage;

struct lane {
    job_run *run;
    failure why;
    stage *stages;
    tally counts;
    outlet out;
    bool holds_long_row;
    uint64_t sort_gap; /* rows until the next is sampled */

    group source; /* from a chunk or a store */
    arena made;
    scanned_rows *rows;
    buffer *text; /* of a range */
    shared_file file;
    buffer *table; /* the partition that is being joined or sorted */
};

void lane_init(lane *self, job_run *run);
void lane_free(lane *self);
/* After each task. */
void lane_rest(lane *self);

/* Call it before a working buffer grows to `size`. The grant has room for only one lane's very long rows, so
 * past a point this waits for its turn, and keeps that until lane_rest(). */
void lane_will_hold(lane *self, size_t size);
/* Returns self->table with this capacity, empty. */
buffer *lane_table(lane *self, size_t capacity);
bool lane_fail_long_row(lane *self, const char *what);

void arena_grow(lane *self, arena *made, size_t size);
void arena_clear(arena *made);
void arena_free(arena *made);

/* Returns room, with SLACK_BYTES after it. Setting `next` keeps what was written before that. */
static inline uint8_t *arena_room(lane *self, arena *made, size_t size)
{
    if (UNLIKELY(!made->next || (size_t)(made->end - made->next) < size))
        arena_grow(self, made, size);
    return made->next;
}
