/* What the driver does for workers that read and write objects, and have no keys. */
#pragma once

#include "master/cluster/cluster.h"
#include "master/input/ranges.h"
#include "master/output/destination.h"

/* cluster_send(), with a URL that is signed now in place of each s3:// path. */
void objects_send(cluster *team, size_t worker, message *content);

/* Zeroed, it is empty. It is for one epoch. */
typedef struct {
    struct asked_ticket *tickets; /* whose uploads are still being begun */
    size_t ticket_count;
    struct surveyed_range *ranges; /* that are not yet chunks */
    size_t range_count;
} object_errands;

void objects_forget(object_errands *errands);

/* `place` is the number of the unit's part, or NO_OFFSET for any. */
void objects_take_ticket(object_errands *errands, size_t worker, const message *question, uint64_t place);
/* Answers those that it can. `bell` rings when there may be more. */
bool objects_fill_tickets(object_errands *errands, destination *rows, cluster *team, int bell, failure *why);

/* A worker keeps the bytes of an object's range that it has surveyed, so the chunk should go to it too. */
void objects_note_survey(object_errands *errands, const range_cutter *cutter, size_t worker,
                         const survey *answer);
/* One more than the worker that has the cutter's next chunk, or 0. */
size_t objects_holder_of_next(object_errands *errands, const range_cutter *cutter);
