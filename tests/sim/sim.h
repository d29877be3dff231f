/* One run of the real scheduler among models of everything around it. All of it follows from one seed.
 *
 * workers.c plays the workers and their links, and driver.c the master. judge.c checks each of the
 * scheduler's actions, from books that it keeps itself. */
#pragma once

#include "master/schedule/scheduler.h"
#include "tests/unit/dice.h"

enum { MOST_WORKERS = 6, MOST_PHASES = 6, MOST_UNITS = 40, QUEUE_NOTES = 256, NO_INDEX = MOST_UNITS };

typedef struct {
    uint64_t name, bytes, rows;
    bool is_bad;    /* input */
    bool is_deadly; /* to the worker that runs it */

    unsigned commits;
    uint64_t rows_written;

    /* In this epoch. */
    enum { UNIT_WAITING, UNIT_RUNNING, UNIT_DONE, UNIT_FAILED } state;
    size_t worker;
    uint64_t rows_held;
} model_unit;

typedef struct {
    task_style style;
    model_unit units[MOST_UNITS];
    size_t unit_count;
    bool input_fails; /* after the last chunk */
} model_phase;

/* A message. Those to the master are rows, or else the event that they become. */
typedef struct {
    enum { NOTE_START, NOTE_TASK, NOTE_END, NOTE_ROWS, NOTE_EVENT } kind;
    uint64_t sequence;
    size_t phase, index; /* of a unit */
    bool muted;
    size_t members[MOST_WORKERS], member_count;
    scheduler_event event; /* its epoch is that of any note */
} note;

/* One direction of a link. It may lose, repeat or swap notes, which their numbers then show. */
typedef struct {
    note notes[QUEUE_NOTES];
    size_t first, count;
    uint64_t sent, received;
} note_queue;

typedef struct {
    enum { RUNNING, FROZEN, GONE } health;
    size_t pace; /* it acts in one of this many of its turns */
    note start, tasks[MOST_UNITS];
    size_t task_count;
    bool must_end, has_reported;
    bool cut_from[MOST_WORKERS], has_blamed[MOST_WORKERS];
    bool has_had_fault; /* itself, or on a link to a worker that was still in the job */

    /* As the master sees it. */
    bool is_dropped, has_answered, link_is_broken;
} model_worker;

typedef struct {
    uint64_t seed, dice;
    bool is_traced;
    scheduler_settings settings;
    unsigned max_tasks[MOST_WORKERS];
    model_phase phases[MOST_PHASES];
    model_worker workers[MOST_WORKERS];
    note_queue *to_worker, *to_master; /* by worker */

    scheduler *schedule;
    const scheduler_view *view;
    size_t chunks_given;
    bool input_is_over;

    /* The judge's books. */
    enum { AWAIT_READY, AWAIT_TASKS, AWAIT_ENDED, OVER } stage;
    uint32_t epoch;
    size_t phase;
    bool is_final; /* no epoch with work can follow, so rows are written as they come */
    bool tried_new_unit, committed_new_unit;
    unsigned fruitless_epochs;
    action_kind ending;
} world;

#define CHECK(sim, condition, broken_promise) ((condition) ? (void)0 : sim_fail(sim, broken_promise))
_Noreturn void sim_fail(const world *sim, const char *broken_promise);
void sim_trace(const world *sim, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline bool one_in(world *sim, size_t times)
{
    return dice_roll(&sim->dice, times) == 0;
}

void queue_send(world *sim, note_queue *queue, note content);
/* False if it is empty. A note that is not the next breaks the worker's link. */
bool queue_take(world *sim, size_t worker, note_queue *queue, note *content);
void worker_take_turn(world *sim, size_t worker);
void inject_fault(world *sim);

void driver_take_actions(world *sim);
void driver_hear(world *sim, size_t worker);
void driver_watch(world *sim, size_t worker);
void driver_read_input(world *sim);

void judge_event(world *sim, const note *heard);
void judge_action(world *sim, const scheduler_action *action);
void judge_rest(world *sim); /* once every action is taken */
model_unit *unit_named(world *sim, uint64_t name);
