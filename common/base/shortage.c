#include "common/base/shortage.h"

#include "common/base/buffer.h"
#include "common/base/thread.h"

#include <poll.h>
#include <sys/mman.h>

#define LEAST_RESERVE_BYTES (8 * MIB)

/* A cancelled job gives its memory back within moments. */
enum { MOST_TRIES = 500, PAUSE_MS = 10 };

static _Thread_local shortage_alarm *own_alarm;
static atomic_bool keeps_reserve;
static pthread_mutex_t reserve_lock = PTHREAD_MUTEX_INITIALIZER;
static void *reserve;
static size_t reserve_bytes;

void shortage_watch(shortage_alarm *alarm)
{
    own_alarm = alarm;
}

/* The lock is held. */
static void spend_reserve(void)
{
    if (reserve_bytes)
        munmap(reserve, reserve_bytes);
    reserve_bytes = 0;
}

bool shortage_keep_reserve(size_t size)
{
    keeps_reserve = true;
    pthread_mutex_lock(&reserve_lock);
    if (reserve_bytes < size) {
        spend_reserve();
        buffer_trim();
    }
    /* Writable, so that it counts against every kind of limit. */
    for (; !reserve_bytes && size >= LEAST_RESERVE_BYTES; size /= 2) {
        reserve = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        reserve_bytes = reserve == MAP_FAILED ? 0 : size;
    }
    bool is_kept = reserve_bytes != 0;
    pthread_mutex_unlock(&reserve_lock);
    return is_kept;
}

bool shortage_may_retry(unsigned tries)
{
    buffer_trim();
    if (!tries)
        return true;
    if (!own_alarm && !keeps_reserve)
        out_of_memory();
    if (own_alarm) {
        own_alarm->is_raised = true;
        *own_alarm->cancelled = true;
        bell_ring(own_alarm->bell);
    }
    /* Ending the job takes memory too, on every thread. */
    pthread_mutex_lock(&reserve_lock);
    spend_reserve();
    pthread_mutex_unlock(&reserve_lock);
    return false;
}

void shortage_await(unsigned tries)
{
    if (tries && (!keeps_reserve || tries > MOST_TRIES))
        out_of_memory();
    shortage_may_retry(tries);
    if (tries > 1)
        poll(NULL, 0, PAUSE_MS);
}
