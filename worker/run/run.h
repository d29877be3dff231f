/* A run is one epoch of one job on this worker, with its threads.
 *
 * Lanes take tasks from a queue. At a phase's end each lane flushes what it holds, and the last one waits
 * until the other workers have stored it all, then tells the master. One more thread stores what other
 * workers send. That thread never sends a payload, so credit always comes back, and workers cannot wait on
 * each other in a ring. */
#pragma once

#include "worker/run/keepsake.h"
#include "worker/stage/outbox.h"

typedef struct job_run job_run;

/* Takes over a MESSAGE_START whose job is sound, and empties `kept`, which suits it. Rings `bell` when its
 * outbox has messages, and when it has stopped. */
job_run *run_start(message *start, keepsake *kept, size_t granted_bytes, const worker_settings *settings,
                   int bell);
/* Takes over a message from the master or another worker. False if it makes no sense now. Never blocks. */
bool run_deliver(job_run *run, message *content);
/* Why the run cannot go on, for want of a thread, memory or descriptors; or NULL. From then on it takes no
 * messages, and those in its outbox mean nothing. */
const failure *run_doom(job_run *run);
void run_condemn(job_run *run, const failure *why);
void run_cancel(job_run *run);
bool run_has_stopped(const job_run *run);
keepsake *run_take_keepsake(job_run *run, const start_message *next); /* once it has stopped */
void run_free(job_run *run);                                          /* blocks unless it has stopped */

const message *run_start_message(const job_run *run);
outbox *run_outbox(const job_run *run);
effort run_measure(job_run *run, uint64_t now_ms); /* see meter_read() */
bool run_has_begun(const job_run *run);            /* its first phase */
bool run_has_begun_scan(const job_run *run);
