/* What a worker spent on a job since its last heartbeat, from which the master knows its pace. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t cpu_us;     /* of the whole process, shared equally among its jobs */
    uint64_t work_us;    /* CPU time of its lanes */
    uint64_t blocked_us; /* for which lanes waited on other workers, added up */
    uint64_t stuck_ms;   /* for how long it has had work, waited for nobody, and yet not run */
} effort;
