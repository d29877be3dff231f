/* One run of the real scheduler among models of everything around it. All of it follows from one seed.
 *
 * workers.c plays the workers and their links, and clock.c their paces, and driver.c the master. The judge
 * checks each of the scheduler's actions, from books that it keeps itself. */
#pragma once

#include "master/schedule/ledger.h"
#include "tests/unit/dice.h"

enum { MOST_WORKERS = 6, MOST_PHASES = 6, MOST_UNITS = 40, QUEUE_NOTES = 256, NO_INDEX = MOST_UNITS };
enum { MOST_REDIVISIONS = 4, COMPLAINT_COUNT = CAUSE_STUCK + 1 };

typedef struct {
    uint64_t name, bytes, rows;
    size_t steps;   /* of work that shows nothing */
    bool is_bad;    /* input */
    bool is_deadly; /* to the worker that runs it */

    unsigned commits;
    uint64_t rows_written;
    bool is_held; /* its marks are on `holder` */
    size_t holder;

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
    bool is_resumable;
    bool feeds_nothing; /* so its partitions are finished once they are committed */
} model_phase;

/* A message. Those to the master are rows, or else the event that they become. */
typedef struct {
    enum { NOTE_START, NOTE_TASK, NOTE_END, NOTE_ROWS, NOTE_EVENT } kind;
    uint64_t sequence;
    size_t phase, index; /* of a unit */
    bool muted;
    size_t steps;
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
    size_t slowness; /* it works in one of this many of its turns */
    bool is_stuck, was_slow, was_stuck;
    effort spent;
    note start, tasks[MOST_UNITS];
    size_t task_count;
    bool must_end, has_reported;
    bool cut_from[MOST_WORKERS], has_blamed[MOST_WORKERS];
    bool has_had_fault; /* itself, or on a link to a worker that was still in the job */

    /* As the master sees it. */
    bool is_dropped, has_answered, link_is_broken;
    size_t tasks_given;
    unsigned warnings[COMPLAINT_COUNT];
} model_worker;

typedef struct {
    uint64_t seed, dice;
    bool is_traced;
    scheduler_settings settings;
    worker_size sizes[MOST_WORKERS];
    uint64_t now_ms;
    size_t load; /* how many times as slow every machine is */
    bool is_reader_slow;
    model_phase phases[MOST_PHASES];
    model_worker workers[MOST_WORKERS];
    note_queue *to_worker, *to_master; /* by worker */

    scheduler *schedule;
    const scheduler_view *view;
    size_t chunks_given;
    bool input_is_over;
    ownership owners;
    ledger kept;
    uint64_t units_counted; /* in this epoch, besides those in the ledger */

    /* The judge's books. */
    enum { AWAIT_READY, AWAIT_TASKS, AWAIT_ENDED, OVER } stage;
    uint32_t epoch;
    size_t phase, resume_phase;
    uint32_t redivisions;
    unsigned complaints[COMPLAINT_COUNT], skips;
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
void worker_tell(world *sim, size_t worker, note content);
void worker_take_turn(world *sim, size_t worker);
void inject_fault(world *sim);
void clock_tick(world *sim);

void driver_take_actions(world *sim);
void driver_hear(world *sim, size_t worker);
void driver_watch(world *sim, size_t worker);
void driver_read_input(world *sim);
uint64_t driver_units_counted(const world *sim);

void judge_event(world *sim, const note *heard);
void judge_action(world *sim, const scheduler_action *action);
void judge_rest(world *sim);   /* once every action is taken */
void judge_shares(world *sim); /* as an epoch begins */
void judge_complaint(world *sim, const scheduler_action *action);
bool any_was_slow(const world *sim);
size_t live_count(const world *sim);
size_t workers_needed(const world *sim);
model_unit *unit_named(world *sim, uint64_t name);
