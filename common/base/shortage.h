/* What happens when the system refuses memory. Spare buffers go back first. If that is not enough, the job
 * that the thread works for is cancelled, and the allocation is served from a reserve. The thread then leaves
 * the job by its usual paths, so no lock stays held and nothing leaks, and the other jobs go on.
 *
 * A process that keeps no reserve, or cannot get by with it, gives up. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#define OUT_OF_MEMORY_TEXT "the system is out of memory; try a lower --memory"

/* One job's. It may be raised with any of the job's locks held, so it takes none of them. */
typedef struct shortage_alarm {
    atomic_bool is_raised;
    atomic_bool *cancelled; /* set next */
    int bell;               /* rung last */
    atomic_size_t grown_bytes;
    struct shortage_alarm *next;
} shortage_alarm;

/* A thread that works for no one job cancels whichever of these has grown most. */
void shortage_enlist(shortage_alarm *alarm);
void shortage_delist(const shortage_alarm *alarm);
void shortage_note_growth(size_t size);

/* Says which job this thread works for from now on; NULL for none. */
void shortage_watch(shortage_alarm *alarm);
/* Sets this much address space aside, or what part of it there is room for. It is never touched. False if
 * that is too little to be of use. */
bool shortage_keep_reserve(size_t size);

/* Makes C++'s `new`, in any library, call shortage_await() instead of throwing. */
void shortage_cover_cpp(void);

/* Call after each failed try, counting from 0. Both return once it is worth trying again. */
void shortage_await(unsigned tries);
/* For what is too large for any reserve. False once the job is cancelled instead. */
bool shortage_may_retry(unsigned tries);
