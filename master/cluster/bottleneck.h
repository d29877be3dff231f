/* Judges whether the master limited a finished job on a cluster, and what would help. It measures nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double seconds;
    uint64_t sent_bytes, received_bytes;  /* by the master */
    double master_cpus, master_busy_cpus; /* what it may use, and what it used on average */
    double worker_cpus, worker_busy_cpus; /* likewise, of all the workers together */
    double full_link_seconds;             /* of the master's link that was full the least */
} job_load;

typedef enum { BOTTLENECK_ELSEWHERE, BOTTLENECK_MASTER_CPU, BOTTLENECK_MASTER_NETWORK } bottleneck;

bottleneck bottleneck_find(const job_load *load);

/* What passed through the master and need not have. */
typedef struct {
    uint64_t input_bytes; /* an estimate, of files that workers could read, if they were allowed */
    bool output;
} avoidable_traffic;

/* The warning, which the caller frees. `found` is one of the master's. */
char *bottleneck_describe(bottleneck found, const job_load *load, avoidable_traffic avoidable);
