/* A lane is one thread's stages, wired together: map, each join with its shuffle, sort and emit. */
#pragma once

#include "worker/emit/emitter.h"
#include "worker/map/mapper.h"
#include "worker/run/state.h"

typedef struct {
    run_state *run;
    stage_context context;
    mapper map;
    joiner *joins;
    shuffler *shuffles; /* one for each exchange */
    sorter sort;
    emitter emit;
    tally reported;      /* what its units' DONEs have counted */
    uint64_t read_bytes; /* of chunks that came without their text */
} lane;

void lane_init(lane *self, run_state *run);
void lane_free(lane *self);
/* After each task: if it held a very long row, gives up the buffers and the turn. */
void lane_rest(lane *self);
/* At the end of each phase: passes on the records that it holds. */
bool lane_flush(lane *self);
