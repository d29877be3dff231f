/* Decides who does what, and which attempt at a unit counts. It is a step function with no clock and no I/O:
 * events go in and actions come out, so tests can replay any failure from a seed.
 *
 * Units have the same numbers in every epoch. When a worker or a link is lost, a new epoch runs the whole job
 * on the others, with the units that are already committed muted. */
#pragma once

#include "proto/plan/phase.h"

typedef enum {
    /* From `worker`, in `epoch`. */
    EVENT_READY,
    EVENT_DONE,      /* unit, amount: the rows that it wrote */
    EVENT_BAD_INPUT, /* unit */
    EVENT_ENDED,
    EVENT_PEER_LOST, /* unit: the member that it cannot reach */
    /* From the master itself. */
    EVENT_LOST,    /* worker */
    EVENT_PLANNED, /* answers ACTION_PLAN before any other event: style, amount of partitions */
    EVENT_CHUNK,   /* only while scheduler_wants_chunk(): unit, extent, amount of bytes sent */
    EVENT_INPUT_END,
    EVENT_INPUT_FAILED,
} event_kind;

typedef struct {
    event_kind kind;
    size_t worker;
    uint32_t epoch;
    uint64_t unit, amount;
    task_style style;
    uint64_t extent; /* of a chunk: the numbers from `unit` on that no other chunk has */
} scheduler_event;

typedef enum {
    ACTION_NEW_EPOCH, /* forget all that is not committed, and start every member */
    ACTION_PLAN,      /* prepare the phase, and begin it on every member */
    ACTION_ASSIGN,    /* worker, unit, muted */
    ACTION_COMMIT,    /* worker, unit, rows */
    ACTION_END,       /* end the phase on every member */
    ACTION_DROP,      /* worker, which has no link to or from `other` */
    /* Each of these is the last. */
    ACTION_FINISH,
    ACTION_FAIL_INPUT, /* with the failure of the lowest unit */
    ACTION_FAIL_TOO_FEW,
    ACTION_FAIL_NO_PROGRESS,
} action_kind;

typedef struct {
    action_kind kind;
    size_t worker, other;
    uint64_t unit, rows;
    bool muted;
} scheduler_action;

typedef struct {
    size_t workers, min_workers, phases;
    const unsigned *max_tasks; /* by worker: how many tasks it may hold; 0 for one that is already lost */
    uint64_t window_bytes;     /* of chunks that a worker may hold */
} scheduler_settings;

/* Where the job is. It changes only in scheduler_step(). */
typedef struct {
    uint32_t epoch; /* from 1 */
    size_t phase;
    size_t *members; /* this epoch's workers */
    size_t member_count;
    bool is_last_epoch; /* the job fails if it loses another worker */
    bool has_bad_input;
    uint64_t bad_unit; /* the earliest that has any; UINT64_MAX for the input itself */
} scheduler_view;

typedef struct scheduler scheduler;

scheduler *scheduler_new(const scheduler_settings *settings); /* its first action is waiting */
void scheduler_free(scheduler *state);

/* Take every action before the next event. */
void scheduler_step(scheduler *state, scheduler_event event);
bool scheduler_next_action(scheduler *state, scheduler_action *action);
bool scheduler_wants_chunk(const scheduler *state);
const scheduler_view *scheduler_look(const scheduler *state);
