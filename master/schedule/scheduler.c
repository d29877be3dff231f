#include "master/schedule/scheduler.h"

#include "master/schedule/unit_set.h"

#include <stdlib.h>

/* A task that kills its worker must not go on to kill them all. */
enum { MAX_FRUITLESS_EPOCHS = 3 };

typedef enum { STARTING, PLANNING, WORKING, ENDING, OVER } progress_state;

typedef struct {
    uint64_t unit, extent, bytes, rows;
    size_t worker;
    bool is_done; /* and waits for its turn to commit */
} task;

typedef struct {
    unsigned max_tasks, tasks; /* it may hold none once it is lost */
    unsigned broken_links;
    uint64_t bytes, next_place;
    bool has_answered;
} worker_state;

struct scheduler {
    scheduler_settings settings;
    scheduler_view view;
    progress_state state;
    worker_state *workers;
    size_t answers_due, turn;
    bool is_roll_call;        /* this epoch only shows that every member is alive, */
    scheduler_action verdict; /* and then this drops one */

    task_style style;
    uint64_t partitions, settled; /* of this phase's units, how many are done and need no more */
    bool input_ended;
    task *tasks;
    size_t task_count;

    unit_set committed;
    bool tried_new_unit, committed_new_unit;
    unsigned fruitless_epochs;

    scheduler_action *actions;
    size_t action_count, actions_taken;
};

static void act(scheduler *s, scheduler_action action)
{
    APPEND(s->actions, s->action_count) = action;
    if (action.kind >= ACTION_FINISH)
        s->state = OVER;
}

static void ask_everyone(scheduler *s, progress_state state, action_kind kind)
{
    s->state = state;
    s->answers_due = s->view.member_count;
    for (size_t i = 0; i < s->settings.workers; i++)
        s->workers[i].has_answered = false;
    act(s, (scheduler_action){.kind = kind});
}

static void new_epoch(scheduler *s)
{
    s->fruitless_epochs = s->committed_new_unit ? 0 : s->fruitless_epochs + s->tried_new_unit;
    s->tried_new_unit = s->committed_new_unit = false;
    s->view = (scheduler_view){.epoch = s->view.epoch + 1, .members = s->view.members};
    s->task_count = 0;
    for (size_t i = 0; i < s->settings.workers; i++) {
        s->workers[i].tasks = 0;
        s->workers[i].bytes = 0;
        if (s->workers[i].max_tasks)
            s->view.members[s->view.member_count++] = i;
    }
    size_t fewest = size_max(s->settings.min_workers, 1);
    s->view.is_last_epoch = s->view.member_count <= fewest;
    if (s->view.member_count < fewest)
        act(s, (scheduler_action){.kind = ACTION_FAIL_TOO_FEW});
    else if (s->fruitless_epochs == MAX_FRUITLESS_EPOCHS)
        act(s, (scheduler_action){.kind = ACTION_FAIL_NO_PROGRESS});
    else
        ask_everyone(s, STARTING, ACTION_NEW_EPOCH);
}

scheduler *scheduler_new(const scheduler_settings *settings)
{
    scheduler *s = allocate(1, sizeof *s);
    s->settings = *settings;
    s->workers = allocate(settings->workers, sizeof *s->workers);
    s->view.members = allocate(settings->workers, sizeof *s->view.members);
    for (size_t i = 0; i < settings->workers; i++)
        s->workers[i].max_tasks = settings->max_tasks[i];
    new_epoch(s);
    return s;
}

void scheduler_free(scheduler *s)
{
    unit_set_free(&s->committed);
    free(s->workers);
    free(s->view.members);
    free(s->tasks);
    free(s->actions);
    free(s);
}

static void assign(scheduler *s, size_t worker, uint64_t unit, uint64_t extent, uint64_t size)
{
    bool muted = unit_set_has(&s->committed, s->view.phase, unit);
    s->tried_new_unit |= !muted;
    s->workers[worker].tasks++;
    s->workers[worker].bytes += size;
    APPEND(s->tasks, s->task_count) = (task){unit, extent, size, 0, worker, false};
    act(s, (scheduler_action){ACTION_ASSIGN, worker, .unit = unit, .muted = muted});
}

/* The member with most room, taking turns among equals; or NULL. */
static const size_t *least_busy(const scheduler *s)
{
    const size_t *best = NULL;
    for (size_t i = 0; i < s->view.member_count; i++) {
        const size_t *member = &s->view.members[(s->turn + i) % s->view.member_count];
        const worker_state *worker = &s->workers[*member];
        if (worker->tasks < worker->max_tasks && worker->bytes < s->settings.window_bytes &&
            (!best ||
             worker->tasks * s->workers[*best].max_tasks < s->workers[*best].tasks * worker->max_tasks))
            best = member;
    }
    return best;
}

/* A window lets one chunk of any size through, which must not happen for every worker at once. */
static bool all_windows_are_full(const scheduler *s)
{
    uint64_t held_bytes = 0;
    for (size_t i = 0; i < s->view.member_count; i++)
        held_bytes += s->workers[s->view.members[i]].bytes;
    return held_bytes >= s->view.member_count * s->settings.window_bytes;
}

bool scheduler_wants_chunk(const scheduler *s)
{
    return s->state == WORKING && s->style == TASKS_CHUNKS && !s->input_ended && !s->view.has_bad_input &&
           least_busy(s) && !all_windows_are_full(s);
}

static void assign_partitions(scheduler *s)
{
    for (size_t i = 0; i < s->view.member_count; i++) {
        worker_state *worker = &s->workers[s->view.members[i]];
        /* Units that run far ahead of their turn would pile up at the collector. */
        uint64_t reach =
            s->style == TASKS_IN_ORDER ? s->settled + worker->max_tasks * s->view.member_count : UINT64_MAX;
        for (uint64_t next;
             worker->tasks < worker->max_tasks &&
             (next = worker->next_place * s->view.member_count + i) < size_min(s->partitions, reach);
             worker->next_place++)
            assign(s, s->view.members[i], next, 1, 0);
    }
}

static void settle(scheduler *s, task *done)
{
    if (!unit_set_has(&s->committed, s->view.phase, done->unit)) {
        if (!s->view.is_last_epoch)
            unit_set_add(&s->committed, s->view.phase, done->unit, done->extent);
        s->committed_new_unit = true;
        act(s, (scheduler_action){ACTION_COMMIT, done->worker, .unit = done->unit, .rows = done->rows});
    }
    s->settled++;
    *done = s->tasks[--s->task_count];
}

static task *find_task(const scheduler *s, uint64_t unit)
{
    for (size_t i = 0; i < s->task_count; i++)
        if (s->tasks[i].unit == unit)
            return &s->tasks[i];
    return NULL;
}

static void note_bad_input(scheduler *s, uint64_t unit)
{
    s->view.bad_unit = s->view.has_bad_input && s->view.bad_unit < unit ? s->view.bad_unit : unit;
    s->view.has_bad_input = true;
}

static void take_result(scheduler *s, scheduler_event event)
{
    task *done = s->state == WORKING ? find_task(s, event.unit) : NULL;
    if (event.kind == EVENT_BAD_INPUT && (!done || s->style != TASKS_CHUNKS)) {
        s->view.has_bad_input = false;
        note_bad_input(s, event.unit);
        act(s, (scheduler_action){.kind = ACTION_FAIL_INPUT});
        return;
    }
    if (!done || done->worker != event.worker || done->is_done)
        return;
    s->workers[event.worker].tasks--;
    s->workers[event.worker].bytes -= done->bytes;
    done->is_done = true;
    done->rows = event.amount;
    if (event.kind == EVENT_BAD_INPUT)
        note_bad_input(s, event.unit);
    else if (s->style != TASKS_IN_ORDER)
        settle(s, done);
    while (s->style == TASKS_IN_ORDER && (done = find_task(s, s->settled)) && done->is_done)
        settle(s, done);
}

static bool earlier_chunk_is_running(const scheduler *s)
{
    for (size_t i = 0; i < s->task_count; i++)
        if (s->tasks[i].unit < s->view.bad_unit && !s->tasks[i].is_done)
            return true;
    return false;
}

static void keep_working(scheduler *s)
{
    if (s->view.has_bad_input) {
        /* The earliest bad row is the one to name. */
        if (!earlier_chunk_is_running(s))
            act(s, (scheduler_action){.kind = ACTION_FAIL_INPUT});
        return;
    }
    assign_partitions(s);
    if (!s->task_count && (s->style != TASKS_CHUNKS || s->input_ended))
        ask_everyone(s, ENDING, ACTION_END);
}

static void take_plan(scheduler *s, scheduler_event event)
{
    s->state = WORKING;
    s->style = event.style;
    s->partitions = event.style == TASKS_PARTITIONS || event.style == TASKS_IN_ORDER ? event.amount : 0;
    s->settled = 0;
    s->input_ended = false;
    for (size_t i = 0; i < s->view.member_count; i++)
        s->workers[s->view.members[i]].next_place = 0;
}

static void lose(scheduler *s, size_t worker)
{
    s->workers[worker].max_tasks = 0;
    s->is_roll_call = false;
    new_epoch(s);
}

static void drop(scheduler *s, scheduler_action verdict)
{
    act(s, verdict);
    lose(s, verdict.worker);
}

static void take_answer(scheduler *s, size_t worker, progress_state expected)
{
    if (s->state != expected || s->workers[worker].has_answered)
        return;
    s->workers[worker].has_answered = true;
    if (--s->answers_due)
        return;
    if (s->is_roll_call) {
        drop(s, s->verdict);
        return;
    }
    s->view.phase += expected == ENDING;
    s->state = PLANNING;
    act(s, (scheduler_action){.kind = s->view.phase == s->settings.phases ? ACTION_FINISH : ACTION_PLAN});
}

/* Either end may be at fault. One that was at an end of a broken link before is the likelier. But a worker
 * often finds a peer dead before the master does, so the one that reports goes only if the other is alive. */
static void break_link(scheduler *s, size_t from, size_t to)
{
    s->is_roll_call = s->workers[from].broken_links++ > s->workers[to].broken_links++;
    if (s->is_roll_call) {
        s->verdict = (scheduler_action){ACTION_DROP, from, .other = to};
        new_epoch(s);
    } else {
        drop(s, (scheduler_action){ACTION_DROP, to, .other = from});
    }
}

static void take_event(scheduler *s, scheduler_event event)
{
    switch (event.kind) {
    case EVENT_READY:
    case EVENT_ENDED:
        take_answer(s, event.worker, event.kind == EVENT_READY ? STARTING : ENDING);
        break;
    case EVENT_DONE:
    case EVENT_BAD_INPUT:
        take_result(s, event);
        break;
    case EVENT_PEER_LOST:
        if (!s->is_roll_call && event.unit < s->view.member_count &&
            s->view.members[event.unit] != event.worker)
            break_link(s, event.worker, s->view.members[event.unit]);
        break;
    case EVENT_LOST:
        lose(s, event.worker);
        break;
    case EVENT_PLANNED:
        take_plan(s, event);
        break;
    case EVENT_CHUNK:
        assign(s, *least_busy(s), event.unit, event.extent, event.amount);
        s->turn++;
        break;
    case EVENT_INPUT_END:
        s->input_ended = true;
        break;
    case EVENT_INPUT_FAILED:
        note_bad_input(s, UINT64_MAX);
        break;
    }
}

void scheduler_step(scheduler *s, scheduler_event event)
{
    bool is_stale = event.kind < EVENT_LOST && event.epoch != s->view.epoch;
    if (s->state == OVER || is_stale || (event.kind <= EVENT_LOST && !s->workers[event.worker].max_tasks))
        return;
    take_event(s, event);
    if (s->state == WORKING)
        keep_working(s);
}

bool scheduler_next_action(scheduler *s, scheduler_action *action)
{
    if (s->actions_taken == s->action_count) {
        s->actions_taken = s->action_count = 0;
        return false;
    }
    *action = s->actions[s->actions_taken++];
    return true;
}

const scheduler_view *scheduler_look(const scheduler *s)
{
    return &s->view;
}
