/* Ends the master by SIGINT, SIGTERM, SIGHUP or SIGPIPE, or by process_give_up(), after cleaning up. */
#pragma once

#include <stdbool.h>

/* `before_ending` runs on an ordinary thread. If it returns false, the signal is ignored. */
void signals_guard(bool (*before_ending)(void), void (*at_end)(void));
/* Acts on the calling thread if a signal has come. */
void signals_yield(void);
