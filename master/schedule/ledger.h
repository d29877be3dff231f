/* The counts of units that a later epoch may skip. Each is kept for as long as its unit would be skipped, so
 * that with the last epoch's they count every row once. */
#pragma once

#include "master/schedule/scheduler.h"
#include "proto/plan/tally.h"

typedef enum {
    KEPT_WITH_REPLICAS, /* a chunk of a build side: if the next epoch resumes */
    KEPT_WITH_WORKER,   /* a chunk that the scheduler holds: while its worker is a member */
    KEPT_FOR_GOOD,      /* a partition that feeds nothing else */
    KEEPING_COUNT
} keeping;

typedef struct {
    tally counts;
    uint64_t rows_mapped;
} ledger_entry;

typedef struct {
    size_t workers;
    ledger_entry (*entries)[KEEPING_COUNT]; /* by worker */
} ledger;

ledger ledger_new(size_t workers);
void ledger_free(ledger *book);

void ledger_add(ledger *book, size_t worker, keeping how_long, const tally *counts, uint64_t rows_mapped);
/* Forgets the units that this epoch runs again. */
void ledger_begin_epoch(ledger *book, const scheduler_view *view);
/* Adds what one worker's entries hold to `total`, and returns the rows that they mapped. */
uint64_t ledger_sum(const ledger *book, size_t worker, tally *total);
