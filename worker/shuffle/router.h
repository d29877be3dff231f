/* The shuffle. A router gathers records, and passes them on as one batch for each owner, grouped by
 * partition. This worker's own share goes straight into its store. */
#pragma once

#include "worker/stage/store.h"

typedef struct lane lane;

typedef struct {
    store *own;
    size_t partitions;
    bool is_local; /* this worker owns every partition */
    uint32_t join; /* with `which`, names the store to other workers; join_count is the ranges' */
    side which;
    part_size *totals; /* or NULL: by partition, added to at the close */
} route;

typedef struct {
    route to; /* `own` is NULL while it is closed */
    size_t members, places;
    buffer *records;
    size_t count, max_count;
    uint32_t *starts;   /* of each record, and of the next */
    uint16_t *bins;     /* each record's: bins go by owner, then by place */
    uint32_t *order;    /* of the records, by bin */
    uint16_t *bin_of;   /* by partition */
    batch_entry *sums;  /* by bin */
    part_count *passed; /* by bin: all that it has passed on */
} router;

void router_open(lane *self, router *out, route to);
/* `partitions` is indexed as the group is. */
bool router_add(lane *self, router *out, selection records, const uint16_t *partitions);
/* Passes on what it holds, if it is open. */
bool router_close(lane *self, router *out);
void router_free(router *out);
