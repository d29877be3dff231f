/* Decides who does what, and which attempt at a unit counts. It is a step function with no clock and no I/O:
 * events go in and actions come out, so tests can replay any failure from a seed.
 *
 * Units have the same numbers in every epoch. When a worker or a link is lost, or the work must be divided
 * again, a new epoch runs the job once more. It skips the committed units that feed nothing else, and mutes
 * the other committed ones. */
#pragma once

#include "master/schedule/pace.h"
#include "proto/plan/phase.h"

/* Parts of the whole job's work, by estimate. */
typedef struct {
    double now, later;  /* in this phase, and in those after it */
    double later_owned; /* of `later`, what only the present owners can do */
} phase_outlook;

typedef struct {
    task_style style;
    const ownership *owners; /* of its partitions, if those are its tasks; borrowed for the phase */
    /* Each worker has all that the earlier phases made, and a chunk leaves nothing but its output and marks
     * on that. Later epochs then begin here, and skip the chunks whose workers are still there. */
    bool is_resumable;
    phase_outlook outlook;
} phase_terms;

typedef enum {
    /* From `worker`, in `epoch`. */
    EVENT_READY,
    EVENT_DONE,      /* unit, amount: the rows that it wrote */
    EVENT_BAD_INPUT, /* unit */
    EVENT_ENDED,
    EVENT_PEER_LOST, /* unit: the member that it cannot reach */
    EVENT_BEAT,      /* spent, is_held_up, fraction_read */
    /* From the master itself. */
    EVENT_LOST,    /* worker */
    EVENT_PLANNED, /* answers ACTION_PLAN before any other event: terms */
    EVENT_CHUNK,   /* only while scheduler_wants_chunk(): unit, extent, amount of bytes sent, pinned */
    EVENT_INPUT_END,
    EVENT_INPUT_FAILED,
} event_kind;

typedef struct {
    event_kind kind;
    size_t worker;
    uint32_t epoch;
    uint64_t unit, amount;
    uint64_t now_ms; /* of every event */
    phase_terms terms;
    effort spent;
    bool is_held_up;      /* see pace_hear() */
    double fraction_read; /* of the phase's table */
    size_t pinned;        /* one more than the worker that should have the chunk if it has room, or 0 */
    uint64_t extent;      /* of a chunk: the numbers from `unit` on that no other chunk has */
} scheduler_event;

typedef enum {
    ACTION_NEW_EPOCH, /* forget all that is not committed, and start every member */
    ACTION_PLAN,      /* prepare the phase, and begin it on every member */
    ACTION_ASSIGN,    /* worker, unit, muted */
    ACTION_SKIP,      /* unit: a chunk that need not be run again */
    ACTION_COMMIT,    /* worker, unit, rows */
    ACTION_END,       /* end the phase on every member */
    ACTION_WARN,      /* worker, cause: it stays */
    ACTION_DROP,      /* worker, cause */
    /* Each of these is the last. */
    ACTION_FINISH,
    ACTION_FAIL_INPUT, /* with the failure of the lowest unit */
    ACTION_FAIL_TOO_FEW,
    ACTION_FAIL_NO_PROGRESS,
} action_kind;

typedef enum {
    CAUSE_BROKEN_LINK, /* to or from `other` */
    CAUSE_FEW_CPUS,    /* beside those of `other` */
    CAUSE_SLOW,        /* `slowness` times as slow as the others */
    CAUSE_STUCK,
} complaint;

typedef struct {
    action_kind kind;
    size_t worker, other;
    uint64_t unit, rows;
    bool muted;
    complaint cause;
    double slowness;
} scheduler_action;

typedef struct {
    size_t workers, min_workers, phases;
    const worker_size *sizes; /* by worker; borrowed */
    uint64_t window_bytes;    /* of chunks that a worker may hold */
    uint64_t patience_ms;     /* with a worker that is stuck */
    uint64_t now_ms;
} scheduler_settings;

/* Where the job is. Only the scheduler changes it. */
typedef struct {
    uint32_t epoch;       /* from 1 */
    uint32_t redivisions; /* of the epochs, those that began only to divide the work again */
    size_t phase, first_phase;
    size_t *members;  /* this epoch's workers */
    uint32_t *shares; /* by member, as they were when the epoch began, or at scheduler_share_again() */
    size_t member_count;
    bool is_last_epoch; /* the job fails if it loses another worker */
    bool holds_chunks;  /* a chunk that is done now will be skipped for as long as its worker is a member */
    bool has_bad_input;
    uint64_t bad_unit; /* the earliest that has any; UINT64_MAX for the input itself */
} scheduler_view;

typedef struct scheduler scheduler;

scheduler *scheduler_new(const scheduler_settings *settings); /* its first action is waiting */
void scheduler_free(scheduler *state);

/* Take every action before the next event. */
void scheduler_step(scheduler *state, scheduler_event event);
bool scheduler_next_action(scheduler *state, scheduler_action *action);
/* While a phase is planned that gives out new partitions: brings the shares up to date. */
void scheduler_share_again(scheduler *state);
bool scheduler_wants_chunk(const scheduler *state);
bool scheduler_has_room(const scheduler *self, size_t worker); /* for a chunk */
const scheduler_view *scheduler_look(const scheduler *state);
