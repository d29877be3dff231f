/* What one epoch's run leaves to the next, so that the units which that one skips still count: the replicas
 * with their marks, and the samples of keys. */
#pragma once

#include "worker/run/state.h"

typedef struct keepsake keepsake;

/* From a run whose threads have stopped, what `next` has use for; or NULL. If so, it takes over `*start`,
 * which must outlive the run. */
keepsake *keepsake_take(run_state *run, message **start, const start_message *next);
/* Whether an epoch can start with this keepsake, which may be NULL. If so, gives it the job that the keepsake
 * was made for. */
bool keepsake_suits(keepsake *kept, start_message *next);
/* Into a run that has not begun. Takes NULL. */
void keepsake_restore(keepsake *kept, run_state *run);
void keepsake_free(keepsake *kept); /* takes NULL */
