/* The shuffle stage: takes records to the workers that own their partitions, and stores them there. */
#pragma once

#include "worker/stage/outbox.h"
#include "worker/stage/sink.h"
#include "worker/store/batcher.h"

/* One join's partitions, or the sort's ranges, on this worker. All its threads share it. */
typedef struct {
    uint32_t id; /* as a batch's `join` */
    size_t member;
    outbox *box;
    ownership owners;
    bool drops_finished[2]; /* by side: the records of partitions that are finished */
    store *stores[2];       /* by side; NULL once dropped */
    pthread_mutex_t lock;
    part_size *totals; /* if it is set, each shuffler adds what it passed on, by partition */
} exchange;

/* Takes over `owners`, and makes this worker's stores for one side or both. */
void exchange_open(exchange *target, ownership owners, size_t sides, store_pool *pool,
                   atomic_uint_least64_t *spilled_bytes);
void exchange_free(exchange *target);
/* Stores a batch from another worker. */
bool exchange_receive(exchange *target, side which, span batch, failure *why);
void exchange_drop(exchange *target, side which);

/* One thread's way into an exchange, for one side in each phase. Zeroed but for the first two members, it is
 * ready. */
typedef struct {
    stage_context *context;
    exchange *target;
    batcher batches;
} shuffler;

owner_sink shuffler_sink(shuffler *self);
/* At the end of each phase. */
bool shuffler_flush(shuffler *self);
void shuffler_free(shuffler *self);
