#include "common/base/shortage.h"

#include "common/base/buffer.h"
#include "common/base/thread.h"

#include <poll.h>
#include <sys/mman.h>

/* The reserve goes back a slice at a time, or any thread could take it all for itself. */
#define SLICE_BYTES (8 * MIB)

/* A cancelled job gives its memory back within moments. */
enum { MOST_TRIES = 500, PAUSE_MS = 10 };

static _Thread_local shortage_alarm *own_alarm;
static atomic_bool keeps_reserve;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest */
static shortage_alarm *alarms;
static uint8_t *reserve;
static size_t reserve_bytes;

void shortage_enlist(shortage_alarm *alarm)
{
    pthread_mutex_lock(&lock);
    alarm->next = alarms;
    alarms = alarm;
    pthread_mutex_unlock(&lock);
}

void shortage_delist(const shortage_alarm *alarm)
{
    pthread_mutex_lock(&lock);
    shortage_alarm **link = &alarms;
    while (*link != alarm)
        link = &(*link)->next;
    *link = alarm->next;
    pthread_mutex_unlock(&lock);
}

void shortage_watch(shortage_alarm *alarm)
{
    own_alarm = alarm;
}

void shortage_note_growth(size_t size)
{
    if (own_alarm)
        own_alarm->grown_bytes += size;
}

/* The lock is held for these two. */
static bool spend_reserve(size_t size)
{
    size = size_min(size, reserve_bytes);
    reserve_bytes -= size;
    return size && munmap(reserve + reserve_bytes, size) == 0;
}

/* For a thread that serves all jobs: the one that has grown most, unless one is ending already. */
static shortage_alarm *choose_job(void)
{
    shortage_alarm *chosen = alarms;
    for (shortage_alarm *each = alarms; each; each = each->next) {
        if (each->is_raised)
            return each;
        chosen = each->grown_bytes > chosen->grown_bytes ? each : chosen;
    }
    return chosen;
}

bool shortage_keep_reserve(size_t size)
{
    keeps_reserve = true;
    pthread_mutex_lock(&lock);
    if (reserve_bytes < size) {
        spend_reserve(SIZE_MAX);
        buffer_trim();
    }
    /* Writable, so that it counts against every kind of limit. */
    for (; !reserve_bytes && size >= SLICE_BYTES; size /= 2) {
        reserve = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        reserve_bytes = reserve == MAP_FAILED ? 0 : size;
    }
    bool is_kept = reserve_bytes != 0;
    pthread_mutex_unlock(&lock);
    return is_kept;
}

/* Returns whether there was a slice left. Ending the job takes memory too, on every thread. */
static bool cancel_job(void)
{
    pthread_mutex_lock(&lock);
    shortage_alarm *alarm = own_alarm ? own_alarm : choose_job();
    if (alarm) {
        alarm->is_raised = true;
        *alarm->cancelled = true;
        bell_ring(alarm->bell);
    }
    bool is_relieved = spend_reserve(SLICE_BYTES);
    pthread_mutex_unlock(&lock);
    return is_relieved;
}

bool shortage_may_retry(unsigned tries)
{
    buffer_trim();
    if (tries && !own_alarm && !keeps_reserve)
        out_of_memory();
    if (tries)
        cancel_job();
    return !tries;
}

void shortage_await(unsigned tries)
{
    if (tries && (!keeps_reserve || tries > MOST_TRIES))
        out_of_memory();
    buffer_trim();
    if (tries && !cancel_job())
        poll(NULL, 0, PAUSE_MS);
}
