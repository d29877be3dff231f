#include "common/base/shortage.h"

#include "common/base/buffer.h"
#include "common/base/thread.h"

#include <poll.h>
#include <sys/mman.h>

/* A cancelled job gives its memory back within moments. */
enum { MOST_TRIES = 500, PAUSE_MS = 10 };

static _Thread_local shortage_alarm *own_alarm;
static void *_Atomic reserve;
static atomic_size_t reserve_bytes;

void shortage_watch(shortage_alarm *alarm)
{
    own_alarm = alarm;
}

void shortage_keep_reserve(size_t size)
{
    if (reserve)
        return;
    buffer_trim();
    reserve_bytes = size;
    /* Writable, so that it counts against every kind of limit. */
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    reserve = pages == MAP_FAILED ? NULL : pages;
}

bool shortage_may_retry(unsigned tries)
{
    buffer_trim();
    if (!tries)
        return true;
    if (!own_alarm && !reserve_bytes)
        out_of_memory();
    if (own_alarm) {
        own_alarm->is_raised = true;
        *own_alarm->cancelled = true;
        bell_ring(own_alarm->bell);
    }
    /* Ending the job takes memory too, on every thread. */
    void *pages = atomic_exchange(&reserve, NULL);
    if (pages)
        munmap(pages, reserve_bytes);
    return false;
}

void shortage_await(unsigned tries)
{
    if (tries && (!reserve_bytes || tries > MOST_TRIES))
        out_of_memory();
    shortage_may_retry(tries);
    if (tries > 1)
        poll(NULL, 0, PAUSE_MS);
}
