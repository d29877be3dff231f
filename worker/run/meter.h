/* Measures a run's threads for the heartbeat. It reads their CPU clocks, so no stage has to report progress.
 */
#pragma once

#include "proto/plan/effort.h"
#include "worker/stage/outbox.h"

#include <time.h>

/* One thread's. */
typedef struct {
    clockid_t clock;
    atomic_bool has_clock, is_busy;
    uint64_t seen_ns; /* the reader's own */
} gauge;

typedef struct {
    gauge *gauges; /* each lane's, then the receiver's */
    size_t lanes;
    uint64_t read_ms, blocked_us, stuck_ms;
} meter;

meter meter_new(size_t lanes);
void meter_free(meter *threads);

/* On the thread itself, as it starts. */
gauge *meter_attach(meter *threads, size_t index);
/* On one thread: what was spent since the last call, but for `cpu_us`. `has_queue` says that work waits for a
 * lane. */
effort meter_read(meter *threads, outbox *box, bool has_queue, uint64_t now_ms);
