#include "master/schedule/scheduler_state.h"

#include <stdlib.h>

/* A task that kills its worker must not go on to kill them all. */
enum { MAX_FRUITLESS_EPOCHS = 3 };

/* Chunks of different workers do not merge in a set, so past this many they are run again. */
enum { MOST_HELD_RUNS = 1 << 15 };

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
    s->view = (scheduler_view){s->view.epoch + 1, s->view.redivisions,        s->resume_phase,
                               s->resume_phase,   .members = s->view.members, .shares = s->view.shares};
    s->task_count = 0;
    s->terms = (phase_terms){0};
    s->epoch_start_ms = s->now_ms;
    s->lost_ms = 0;
    for (size_t i = 0; i < s->settings.workers; i++) {
        s->workers[i].tasks = 0;
        s->workers[i].bytes = 0;
        if (s->workers[i].size.max_tasks)
            s->view.members[s->view.member_count++] = i;
    }
    pace_begin_epoch(s->paces, s->view.members, s->view.member_count, s->now_ms);
    relief_set_shares(s);
    relief_limit_chunks(s);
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
    s->view.shares = allocate(settings->workers, sizeof *s->view.shares);
    s->paces = pace_new(settings->sizes, settings->workers);
    s->now_ms = settings->now_ms;
    for (size_t i = 0; i < settings->workers; i++)
        s->workers[i].size = settings->sizes[i];
    for (size_t i = 0, largest; i < settings->workers; i++) {
        if (relief_is_too_small(s, i, &largest)) {
            s->workers[i].size.max_tasks = 0;
            act(s, (scheduler_action){ACTION_DROP, i, largest, .cause = CAUSE_FEW_CPUS});
        }
    }
    new_epoch(s);
    return s;
}

void scheduler_free(scheduler *s)
{
    unit_set_free(&s->committed);
    unit_set_free(&s->held);
    pace_free(s->paces);
    free(s->view.shares);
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

static bool has_room_for_chunk(const scheduler *s, const worker_state *worker)
{
    return worker->size.max_tasks && worker->tasks < worker->max_chunks &&
           worker->bytes < s->settings.window_bytes;
}

/* The member with most room, taking turns among equals; or NULL. */
static const size_t *least_busy(const scheduler *s)
{
    const size_t *best = NULL;
    for (size_t i = 0; i < s->view.member_count; i++) {
        const size_t *member = &s->view.members[(s->turn + i) % s->view.member_count];
        const worker_state *worker = &s->workers[*member];
        if (has_room_for_chunk(s, worker) && (!best || worker->tasks * s->workers[*best].max_chunks <
                                                           s->workers[*best].tasks * worker->max_chunks))
            best = member;
    }
    return best;
}

static void take_chunk(scheduler *s, scheduler_event event)
{
    if (s->terms.is_resumable && unit_set_has(&s->held, s->view.phase, event.unit)) {
        act(s, (scheduler_action){ACTION_SKIP, .unit = event.unit});
        return;
    }
    bool is_pinned = event.pinned && has_room_for_chunk(s, &s->workers[event.pinned - 1]);
    assign(s, is_pinned ? event.pinned - 1 : *least_busy(s), event.unit, event.extent, event.amount);
    s->turn++;
}

/* A window lets one chunk of any size through, which must not happen for every worker at once. */
static bool all_windows_are_full(const scheduler *s)
{
    uint64_t held_bytes = 0;
    for (size_t i = 0; i < s->view.member_count; i++)
        held_bytes += s->workers[s->view.members[i]].bytes;
    return held_bytes >= s->view.member_count * s->settings.window_bytes;
}

bool scheduler_has_room(const scheduler *s, size_t worker)
{
    return has_room_for_chunk(s, &s->workers[worker]);
}

bool scheduler_wants_chunk(const scheduler *s)
{
    return s->state == WORKING && s->terms.style == TASKS_CHUNKS && !s->input_ended &&
           !s->view.has_bad_input && least_busy(s) && !all_windows_are_full(s);
}

static size_t partition_count(const scheduler *s)
{
    return s->terms.owners ? s->terms.owners->partitions : 0;
}

/* The first from `partition` on that is left to do and, unless `member` is SIZE_MAX, is that member's. */
static uint64_t next_partition(const scheduler *s, uint64_t partition, size_t member)
{
    for (; partition < partition_count(s); partition++) {
        partition_home home = s->terms.owners->homes[partition];
        if (!home.is_finished && (member == SIZE_MAX || home.owner == member))
            break;
    }
    return partition;
}

static void assign_partitions(scheduler *s)
{
    /* Units that run far ahead of their turn would pile up at the collector. */
    uint64_t reach = s->next_in_order;
    for (size_t i = 0; i < s->view.member_count; i++)
        reach += scheduler_member(s, i)->size.max_tasks;
    reach = s->terms.style == TASKS_IN_ORDER ? size_min(reach, partition_count(s)) : partition_count(s);
    for (size_t i = 0; i < s->view.member_count; i++) {
        worker_state *worker = scheduler_member(s, i);
        for (; worker->tasks < worker->size.max_tasks && worker->next_partition < reach;
             worker->next_partition = next_partition(s, worker->next_partition + 1, i))
            assign(s, s->view.members[i], worker->next_partition, 1, 0);
    }
}

static void update_holding(scheduler *s)
{
    s->view.holds_chunks = s->terms.is_resumable && !s->view.is_last_epoch && s->held.count < MOST_HELD_RUNS;
}

static void settle(scheduler *s, task *done)
{
    if (!unit_set_has(&s->committed, s->view.phase, done->unit)) {
        if (!s->view.is_last_epoch)
            unit_set_add(&s->committed, s->view.phase, done->unit, done->extent, 0);
        s->committed_new_unit = true;
        act(s, (scheduler_action){ACTION_COMMIT, done->worker, .unit = done->unit, .rows = done->rows});
    }
    if (s->view.holds_chunks)
        unit_set_add(&s->held, s->view.phase, done->unit, done->extent, done->worker);
    update_holding(s);
    if (s->terms.style == TASKS_IN_ORDER)
        s->next_in_order = next_partition(s, done->unit + 1, SIZE_MAX);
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
    if (event.kind == EVENT_BAD_INPUT && (!done || s->terms.style != TASKS_CHUNKS)) {
        s->view.has_bad_input = false;
        note_bad_input(s, event.unit);
        act(s, (scheduler_action){.kind = ACTION_FAIL_INPUT});
        return;
    }
    if (!done || done->worker != event.worker || done->is_done)
        return;
    s->workers[event.worker].tasks--;
    s->workers[event.worker].bytes -= done->bytes;
    s->workers[event.worker].owned_done++;
    if (s->terms.style == TASKS_CHUNKS)
        pace_note_chunk(s->paces, event.worker, done->extent);
    done->is_done = true;
    done->rows = event.amount;
    if (event.kind == EVENT_BAD_INPUT)
        note_bad_input(s, event.unit);
    else if (s->terms.style != TASKS_IN_ORDER)
        settle(s, done);
    while (s->terms.style == TASKS_IN_ORDER && (done = find_task(s, s->next_in_order)) && done->is_done)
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
    if (!s->task_count && (s->terms.style != TASKS_CHUNKS || s->input_ended))
        ask_everyone(s, ENDING, ACTION_END);
}

static void take_plan(scheduler *s, const phase_terms *terms)
{
    if (s->terms.style != TASKS_CHUNKS || terms->style != TASKS_CHUNKS)
        pace_note_other_work(s->paces);
    s->state = WORKING;
    s->terms = *terms;
    s->resume_phase = terms->is_resumable ? s->view.phase : s->resume_phase;
    update_holding(s);
    s->next_in_order = next_partition(s, 0, SIZE_MAX);
    s->input_ended = false;
    for (size_t i = 0; i < s->view.member_count; i++) {
        worker_state *worker = scheduler_member(s, i);
        worker->next_partition = next_partition(s, 0, i);
        worker->owned = worker->owned_done = 0;
    }
    for (size_t i = 0; i < partition_count(s); i++)
        scheduler_member(s, terms->owners->homes[i].owner)->owned += !terms->owners->homes[i].is_finished;
}

static void lose(scheduler *s, size_t worker)
{
    s->workers[worker].size.max_tasks = 0;
    s->is_roll_call = false;
    unit_set_remove_all(&s->held, worker);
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

static scheduler_action complain(const scheduler *s, action_kind kind, size_t worker, complaint cause)
{
    return (scheduler_action){kind, worker, .cause = cause, .slowness = 1 / pace_factor(s->paces, worker)};
}

static void follow_pace(scheduler *s, uint64_t round_ms, double fraction_read)
{
    relief_limit_chunks(s);
    relief chosen = relief_choose(s, round_ms, fraction_read);
    for (size_t i = 0; i < s->view.member_count; i++) {
        size_t worker = s->view.members[i];
        bool is_dropped = chosen.kind == RELIEF_DROP && chosen.worker == worker;
        if (is_dropped || s->workers[worker].was_called_slow || !pace_is_far_slower(s->paces, worker))
            continue;
        s->workers[worker].was_called_slow = true;
        act(s, complain(s, ACTION_WARN, worker, CAUSE_SLOW));
    }
    if (chosen.kind == RELIEF_NONE)
        return;
    s->tried_new_unit = false; /* no task has killed anyone */
    if (chosen.kind == RELIEF_DROP) {
        drop(s, complain(s, ACTION_DROP, chosen.worker, CAUSE_SLOW));
    } else {
        s->view.redivisions++;
        new_epoch(s);
    }
}

/* The last workers are waited for, as a process on its own would wait for its disk. */
static void take_stuck(scheduler *s, size_t worker)
{
    if (!s->view.is_last_epoch)
        drop(s, complain(s, ACTION_DROP, worker, CAUSE_STUCK));
    else if (!s->workers[worker].was_called_stuck)
        act(s, complain(s, ACTION_WARN, worker, CAUSE_STUCK));
    s->workers[worker].was_called_stuck = true;
}

static void take_beat(scheduler *s, const scheduler_event *beat)
{
    if (beat->spent.stuck_ms >= s->settings.patience_ms) {
        take_stuck(s, beat->worker);
        return;
    }
    uint64_t round_ms = pace_hear(s->paces, beat->worker, &beat->spent, beat->is_held_up, s->now_ms);
    if (round_ms && (s->state == WORKING || s->state == ENDING) && !s->view.has_bad_input)
        follow_pace(s, round_ms, beat->fraction_read);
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
    case EVENT_BEAT:
        take_beat(s, &event);
        break;
    case EVENT_LOST:
        lose(s, event.worker);
        break;
    case EVENT_PLANNED:
        take_plan(s, &event.terms);
        break;
    case EVENT_CHUNK:
        take_chunk(s, event);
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
    if (s->state == OVER || is_stale ||
        (event.kind <= EVENT_LOST && !s->workers[event.worker].size.max_tasks))
        return;
    s->now_ms = event.now_ms;
    take_event(s, event);
    if (s->state == WORKING)
        keep_working(s);
    for (size_t i = 0; i < s->view.member_count; i++)
        pace_hold(s->paces, s->view.members[i], scheduler_tasks_in_hand(s, scheduler_member(s, i)),
                  s->now_ms);
}

void scheduler_share_again(scheduler *s)
{
    relief_set_shares(s);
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
