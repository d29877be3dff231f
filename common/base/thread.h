/* Threads, the bell that wakes a polling loop, the clock and chance. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* Starts a named thread that takes no signals but SIGPIPE. Ends the process with exit 3 if it cannot. */
pthread_t thread_start(const char *name, void *(*run)(void *context), void *context);

/* A descriptor that is readable from bell_ring(), on any thread, until bell_clear(). Free it with close(). */
int bell_new(void);
void bell_ring(int bell);
void bell_clear(int bell);

uint64_t random_number(void); /* from the kernel */

uint64_t clock_ms(void); /* monotonic */
double clock_seconds(void);
