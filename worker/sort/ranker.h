/* Gives a replica's records their ranks (worker/stage/ranking.h). Lanes list the records by ranges of keys as
 * the replica is filled and indexed, and sort those ranges in the next phase. */
#pragma once

#include "worker/sort/sorter.h"
#include "worker/stage/ranking.h"

/* What a worker's threads share. Zeroed, it is closed. */
typedef struct {
    ranking *ranks;
    size_t width; /* of a build record */
    splitters *bounds;
    store *listed;
    atomic_size_t next_range;
} ranker;

/* Turns `ranks` on, and gives the sort `bins` to keep rows in, if the job allows it. `loaded` is sealed, and
 * holds the whole build side. */
void ranker_open(ranker *self, ranking *ranks, const job *plan, const grant *limits, store *loaded,
                 sort_state *sorting, size_t bins);
/* The records must stay where they are. sorter_flush() ends a lane's listing. */
bool ranker_list(const ranker *self, sorter *lane, span records);
/* Every thread calls it once all are listed, and they share out the work. */
bool ranker_rank(ranker *self, sorter *lane);
void ranker_close(ranker *self);
