/* What the scheduler's files share: scheduler.c has the epochs and the tasks, and relief.c the slow workers.
 */
#pragma once

#include "master/schedule/scheduler.h"
#include "master/schedule/unit_set.h"

typedef enum { STARTING, PLANNING, WORKING, ENDING, OVER } progress_state;

typedef struct {
    uint64_t unit, extent, bytes, rows;
    size_t worker;
    bool is_done; /* and waits for its turn to commit */
} task;

typedef struct {
    worker_size size;           /* it may hold no tasks once it is lost */
    unsigned tasks, max_chunks; /* a slower worker holds fewer, or each phase would end in waiting for it */
    unsigned broken_links;
    uint32_t dealt_pace; /* by which its share was set */
    uint64_t bytes, next_partition;
    uint64_t owned, owned_done; /* of this phase's partitions */
    bool has_answered, was_called_slow, was_called_stuck;
} worker_state;

struct scheduler {
    scheduler_settings settings;
    scheduler_view view;
    progress_state state;
    worker_state *workers;
    size_t answers_due, turn;
    bool is_roll_call;        /* this epoch only shows that every member is alive, */
    scheduler_action verdict; /* and then this drops one */

    phase_terms terms;
    uint64_t next_in_order;
    bool input_ended;
    task *tasks;
    size_t task_count;

    unit_set committed;
    unit_set held; /* chunks of `resume_phase` that have left their marks on a worker that is still here */
    size_t resume_phase;
    bool tried_new_unit, committed_new_unit;
    unsigned fruitless_epochs;

    pace_book *paces;
    uint64_t now_ms, epoch_start_ms;
    uint64_t lost_ms; /* of this epoch, in waiting for slow workers alone */

    scheduler_action *actions;
    size_t action_count, actions_taken;
};

static inline worker_state *scheduler_member(const scheduler *s, size_t index)
{
    return &s->workers[s->view.members[index]];
}

/* A phase's end is work too, for one lane at least. */
static inline unsigned scheduler_tasks_in_hand(const scheduler *s, const worker_state *worker)
{
    return s->state == ENDING ? !worker->has_answered : worker->tasks;
}

typedef struct {
    enum { RELIEF_NONE, RELIEF_DIVIDE_AGAIN, RELIEF_DROP } kind;
    size_t worker;
} relief;

/* Whether a worker's CPU limit makes it cost more at each barrier than it can give. It is asked of each in
 * turn, before the first epoch. */
bool relief_is_too_small(const scheduler *s, size_t worker, size_t *largest);
/* Sets the members' shares, and how many chunks each may hold, from their paces. */
void relief_set_shares(scheduler *s);
void relief_limit_chunks(scheduler *s);
/* After a round of heartbeats: whether starting again would be quicker than going on. */
relief relief_choose(scheduler *s, uint64_t round_ms, double fraction_read);
