/* Threads, the bell that wakes a polling loop, the clock and chance. */
#pragma once

#include "common/base/failure.h"

#include <pthread.h>
#include <stdint.h>

#define NO_THREAD_TEXT "cannot start a thread; try fewer --threads, or raise the limit on processes or memory"

/* Starts a named thread that takes no signals but SIGPIPE. */
bool thread_try(pthread_t *thread, const char *name, void *(*run)(void *context), void *context,
                failure *why);
/* The same, but the process gives up if it cannot. So it is not for a worker's jobs. */
pthread_t thread_start(const char *name, void *(*run)(void *context), void *context);

/* A descriptor that is readable from bell_ring(), on any thread, until bell_clear(). Free it with close(). */
int bell_new(void);
void bell_ring(int bell);
void bell_clear(int bell);

uint64_t random_number(void); /* from the kernel */

uint64_t clock_ms(void); /* monotonic */
double clock_seconds(void);
uint64_t clock_process_us(void); /* the CPU time of all threads */
