/* What a finished job did, for the summary, the warnings and the report. */
#pragma once

#include "proto/plan/tally.h"

typedef struct {
    const char *address; /* "embedded", or its name in --workers */
    bool lost;
    uint64_t rows_mapped, rows_out;
} worker_outcome;

typedef struct {
    bool broadcast;          /* every partition of the build side was replicated */
    uint32_t hot_partitions; /* replicated, in a join that was not broadcast */
    uint64_t filter_bytes;   /* of the filter of build keys; 0 for none */
} join_outcome;

typedef struct {
    tally counts; /* `skipped` includes the rows above headers */
    join_outcome joins[MAX_TABLES];
    worker_outcome *workers;
    size_t worker_count;
    uint64_t rows_out;
    uint32_t epochs;
    uint64_t bytes_sent, bytes_received; /* by the master */
    double seconds;
    /* Which way the data went, unless the worker is embedded. By table: who read some of it. */
    bool has_workers, workers_wrote;
    bool master_read[MAX_TABLES], workers_read[MAX_TABLES];
} outcome;

/* Where a running job is. */
typedef struct {
    const char *phase;   /* "loading", "joining", "sorting", ... */
    const char *subject; /* the table being read, not yet escaped; or NULL */
    uint64_t bytes;      /* read in this phase */
    double fraction;     /* of this phase; negative if not known */
    uint64_t rows_out;
} progress;
