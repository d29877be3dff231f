/* Gathers records, and passes them on as one batch for each owner, grouped by partition. This worker's own
 * share goes straight into its store. */
#pragma once

#include "worker/stage/context.h"
#include "worker/store/store.h"

typedef struct {
    store *own;
    size_t partitions;
    side which;
    const ownership *owners; /* NULL if this worker owns every partition */
    size_t member;
    bool (*send)(void *context, size_t owner, buffer *batch); /* takes over the batch */
    void *context;
} batch_route;

/* Zeroed, it is closed. */
typedef struct {
    stage_context *context;
    batch_route to;
    size_t members;
    uint32_t *first_bins; /* of each member, and of the next */
    buffer *records;
    size_t count, max_count;
    uint32_t *starts;   /* of each record, and of the next */
    uint16_t *bins;     /* each record's: bins go by owner, then by place */
    uint32_t *order;    /* of the records, by bin */
    uint16_t *bin_of;   /* by partition */
    batch_entry *sums;  /* by bin */
    part_count *passed; /* by bin: all that it has passed on */
} batcher;

void batcher_open(batcher *out, stage_context *context, batch_route to);
/* `partitions` is indexed as the group is. */
bool batcher_add(batcher *out, selection records, const uint16_t *partitions);
/* Passes on what it holds, if it is open, and counts it in the store. */
bool batcher_finish(batcher *out);
/* After that, how much it has passed on of a partition. */
part_size batcher_total(const batcher *out, size_t partition);
void batcher_free(batcher *out);
