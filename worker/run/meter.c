#include "worker/run/meter.h"

#include "common/base/thread.h"

#include <stdlib.h>

/* Of a longer gap between two readings, this process did not run at all. */
enum { LONGEST_GAP_MS = 400 };

meter meter_new(size_t lanes)
{
    return (meter){allocate(lanes + 1, sizeof(gauge)), lanes, .read_ms = clock_ms()};
}

void meter_free(meter *threads)
{
    free(threads->gauges);
}

gauge *meter_attach(meter *threads, size_t index)
{
    gauge *own = &threads->gauges[index];
    own->has_clock = pthread_getcpuclockid(pthread_self(), &own->clock) == 0;
    return own;
}

/* A thread that has ended has no clock, and has done no more. */
static uint64_t gauge_read_ns(gauge *thread)
{
    struct timespec now;
    if (!thread->has_clock || clock_gettime(thread->clock, &now) != 0)
        return 0;
    uint64_t before = thread->seen_ns;
    thread->seen_ns = size_max(before, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec);
    return thread->seen_ns - before;
}

effort meter_read(meter *threads, outbox *box, bool has_queue, uint64_t now_ms)
{
    uint64_t work_ns = 0;
    bool lanes_have_work = has_queue;
    for (size_t i = 0; i < threads->lanes; i++) {
        work_ns += gauge_read_ns(&threads->gauges[i]);
        lanes_have_work |= threads->gauges[i].is_busy;
    }
    gauge *receiver = &threads->gauges[threads->lanes];
    bool has_run = gauge_read_ns(receiver) || work_ns;
    /* A lane that waits for credit may hold what the other lanes wait for. The receiver never waits for one.
     */
    outbox_waits waits = outbox_measure_waits(box);
    bool is_stuck = !has_run && ((lanes_have_work && !waits.is_waiting) || receiver->is_busy);
    threads->stuck_ms =
        is_stuck ? threads->stuck_ms + size_min(now_ms - threads->read_ms, LONGEST_GAP_MS) : 0;
    effort spent = {0, work_ns / 1000, waits.on_peers_us - threads->blocked_us, threads->stuck_ms};
    threads->blocked_us = waits.on_peers_us;
    threads->read_ms = now_ms;
    return spent;
}
