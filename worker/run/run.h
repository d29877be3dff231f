/* A run is one epoch of one job on this worker: its threads, and the state that they share.
 *
 * Lanes take tasks from a queue. At a phase's end each lane flushes what it holds, and the last one waits
 * until the other workers have stored it all, then tells the master. One more thread stores what other
 * workers send. That thread never sends a payload, so credit always comes back, and workers cannot wait on
 * each other in a ring. */
#pragma once

#include "common/key/splitters.h"
#include "proto/link/turnstile.h"
#include "proto/plan/grant.h"
#include "proto/plan/phase.h"
#include "storage/local/output_file.h"
#include "worker/join/replica.h"
#include "worker/join/shape_writer.h"
#include "worker/run/outbox.h"
#include "worker/stage/store.h"

#include <pthread.h>

typedef struct {
    unsigned threads;
    size_t memory_bytes;
    const char *temp_dir;
    bool embedded;          /* serves its own process: reads any file, keeps no log, and waits for ever */
    char *const *data_dirs; /* links resolved */
    size_t data_dir_count;
    output_file *rows_file; /* if the embedded worker writes the rows itself */
    const char *rows_path;
} worker_settings;

typedef struct {
    store *sides[2];
    replica copies;
    row_writer pair, matched[2], unmatched[2];
    atomic_uint_least64_t spilled_bytes;
    atomic_bool has_null_word; /* some build side holds one of null_words */
} run_join;

typedef struct lane lane;

typedef struct job_run {
    message *start;
    const job *plan;
    size_t member, members;
    const worker_settings *settings;
    grant limits;
    post *office;
    depot *stores;
    atomic_bool cancelled;
    pthread_mutex_t long_row_lock;

    run_join *joins;
    bytes null_word_keys[NULL_WORD_COUNT];
    uint64_t null_word_hashes[NULL_WORD_COUNT];
    bytes empty_row; /* a row of one empty field, as it is written */
    store *unsorted, *ranges;
    splitters *bounds;
    size_t range_count;
    uint64_t *range_places; /* the bytes of each range's rows while they are spread, then where they go in the
                               rows' file */
    atomic_uint_least64_t sort_spilled_bytes;

    pthread_mutex_t tally_lock;
    tally counts;
    sample sort_keys;
    part_size *loaded; /* by partition: what this worker's lanes routed in this PHASE_LOAD */

    pthread_mutex_t lock;
    pthread_cond_t work, arrival;
    size_t phases_begun;
    phase step;
    bool phase_open, phase_ending;
    atomic_size_t next_claim; /* of the work that lanes share at a phase's end */
    message_queue surveys, tasks, arrivals;
    turnstile long_arrivals; /* the receiver's own */
    lane *lanes;
    size_t lanes_ended;
    pthread_t *threads;
    size_t thread_count;
    atomic_size_t threads_running;
    int bell;
} job_run;

/* Takes over a MESSAGE_START whose job is sound. Rings `bell` when there is post, and when it has stopped. */
job_run *run_start(message *start, size_t granted_bytes, const worker_settings *settings, int bell);
/* Takes over a message from the master or another worker. False if it makes no sense now. Never blocks. */
bool run_deliver(job_run *run, message *content);
void run_cancel(job_run *run);
bool run_has_stopped(const job_run *run);
void run_free(job_run *run); /* blocks unless it has stopped */

static inline bool run_is_cancelled(const job_run *run)
{
    return atomic_load_explicit(&run->cancelled, memory_order_relaxed);
}

static inline bool fail_damaged(failure *why)
{
    return fail(why, STATUS_SYSTEM, "records were damaged on their way between workers or to disk");
}
