/* Model workers, their links, and all that can go wrong with them. */
#include "tests/sim/sim.h"

static note *queue_at(note_queue *queue, size_t index)
{
    return &queue->notes[(queue->first + index) % QUEUE_NOTES];
}

static void queue_put(world *sim, note_queue *queue, note content)
{
    CHECK(sim, queue->count < QUEUE_NOTES, "messages pile up without bound");
    *queue_at(queue, queue->count++) = content;
}

void queue_send(world *sim, note_queue *queue, note content)
{
    content.sequence = queue->sent++;
    queue_put(sim, queue, content);
}

bool queue_take(world *sim, size_t worker, note_queue *queue, note *content)
{
    if (!queue->count)
        return false;
    *content = *queue_at(queue, 0);
    if (content->sequence != queue->received) {
        sim->workers[worker].link_is_broken = true;
        sim->workers[worker].health = GONE;
        return false;
    }
    queue->first++;
    queue->count--;
    queue->received++;
    return true;
}

void worker_tell(world *sim, size_t worker, note content)
{
    content.event.worker = worker;
    content.event.epoch = sim->workers[worker].start.event.epoch;
    queue_send(sim, &sim->to_master[worker], content);
    /* The scheduler cannot tell a repeated ENDED or beat from the next. Only its number on the link can. */
    if (content.kind == NOTE_EVENT && content.event.kind != EVENT_ENDED && content.event.kind != EVENT_BEAT &&
        one_in(sim, 20))
        queue_send(sim, &sim->to_master[worker], content);
}

static void tell_event(world *sim, size_t worker, event_kind kind, uint64_t unit)
{
    worker_tell(sim, worker, (note){NOTE_EVENT, .event = {kind, .unit = unit}});
}

static void take_note(world *sim, size_t worker, const note *order)
{
    model_worker *self = &sim->workers[worker];
    if (order->kind == NOTE_START) {
        self->start = *order;
        self->task_count = 0;
        self->must_end = self->has_reported = false;
        tell_event(sim, worker, EVENT_READY, 0);
    } else if (order->kind == NOTE_TASK) {
        self->tasks[self->task_count++] = *order;
    } else {
        self->must_end = true;
    }
}

/* Works on any task that it holds. Until it has ended the task, `event.amount` counts the rows sent. */
static void work(world *sim, size_t worker)
{
    model_worker *self = &sim->workers[worker];
    note *task = &self->tasks[dice_roll(&sim->dice, self->task_count)], reply = *task;
    const model_unit *unit = &sim->phases[task->phase].units[task->index];
    if (unit->is_deadly) {
        sim_trace(sim, "a task kills worker %zu", worker);
        self->health = GONE;
        self->has_had_fault = true;
    } else if (task->steps < unit->steps) {
        task->steps++;
    } else if (!task->muted && task->event.amount < unit->rows) {
        reply.kind = NOTE_ROWS;
        reply.event.amount = 1;
        task->event.amount++;
        worker_tell(sim, worker, reply);
    } else {
        reply.kind = NOTE_EVENT;
        reply.event.kind = unit->is_bad ? EVENT_BAD_INPUT : EVENT_DONE;
        self->spent.work_us += 1000 * unit->bytes;
        *task = self->tasks[--self->task_count];
        worker_tell(sim, worker, reply);
    }
}

/* A phase cannot end while a member is out of reach. Returns whether one is, and may tell the master. */
static bool misses_a_peer(world *sim, size_t worker)
{
    model_worker *self = &sim->workers[worker];
    for (size_t i = 0, turn = dice_roll(&sim->dice, MOST_WORKERS); i < self->start.member_count; i++) {
        size_t member = (turn + i) % self->start.member_count, other = self->start.members[member];
        if (!self->cut_from[other] && sim->workers[other].health == RUNNING)
            continue;
        if (!self->has_reported && one_in(sim, 4)) {
            self->has_reported = self->has_blamed[other] = true;
            tell_event(sim, worker, EVENT_PEER_LOST, member);
        }
        return true;
    }
    return false;
}

static void wake(world *sim, size_t worker)
{
    sim_trace(sim, "worker %zu wakes", worker);
    sim->workers[worker].health = RUNNING;
    /* To the master, that looks the same as a link that broke between two good workers. */
    for (size_t i = 0; !sim->workers[worker].is_dropped && i < sim->settings.workers; i++)
        sim->workers[i].has_had_fault |= sim->workers[i].has_blamed[worker];
}

void worker_take_turn(world *sim, size_t worker)
{
    model_worker *self = &sim->workers[worker];
    if (self->health == FROZEN && one_in(sim, 30))
        wake(sim, worker);
    /* The job waits for a stuck worker that it cannot spare. */
    self->is_stuck &= !(sim->is_final && one_in(sim, 500));
    if (self->health != RUNNING)
        return;
    note order;
    if (one_in(sim, 2)) {
        if (queue_take(sim, worker, &sim->to_worker[worker], &order))
            take_note(sim, worker, &order);
    } else if (self->is_stuck || !one_in(sim, self->slowness)) {
        return;
    } else if (self->task_count) {
        /* Some tasks need no other worker. */
        if (one_in(sim, 2) || !misses_a_peer(sim, worker))
            work(sim, worker);
    } else if (!misses_a_peer(sim, worker) && self->must_end) {
        self->must_end = false;
        tell_event(sim, worker, EVENT_ENDED, 0);
    }
}

/* Loses, repeats or swaps a note. A heartbeat would show the loss of the last one, so a note stands in. */
static void garble(world *sim, note_queue *queue)
{
    size_t way = dice_roll(&sim->dice, 3);
    if (queue->count < 2) {
        queue->sent++;
        queue_send(sim, queue, (note){0});
        return;
    }
    size_t at = dice_roll(&sim->dice, queue->count - 1);
    note first = *queue_at(queue, at), second = *queue_at(queue, at + 1);
    *queue_at(queue, at) = way == 0 ? first : second;
    *queue_at(queue, at + 1) = way == 1 ? second : first;
}

static void cut_link(world *sim, size_t from, size_t to)
{
    if (from == to)
        return;
    sim->workers[from].cut_from[to] = true;
    sim->workers[to].cut_from[from] |= one_in(sim, 2);
    sim->workers[to].has_had_fault = true;
}

void inject_fault(world *sim)
{
    enum { KILL, FREEZE, GARBLE, CUT_ONE_PEER, CUT_ALL_PEERS, MEND_PEERS, SLOW_DOWN, STICK };
    static const char *const names[] = {"is killed",        "freezes",         "has a message garbled",
                                        "loses a peer",     "loses all peers", "has its peer links mended",
                                        "changes its pace", "gets stuck"};
    size_t worker = dice_roll(&sim->dice, sim->settings.workers);
    size_t fault = dice_roll(&sim->dice, COUNT_OF(names));
    model_worker *victim = &sim->workers[worker];
    if (victim->health == GONE)
        return;
    sim_trace(sim, "worker %zu %s", worker, names[fault]);
    victim->has_had_fault |= fault < MEND_PEERS;
    static const size_t slownesses[] = {1, 3, 20};
    if (fault == SLOW_DOWN)
        victim->was_slow |= (victim->slowness = DICE_PICK(&sim->dice, slownesses)) > 1;
    if (fault == STICK)
        victim->is_stuck = victim->was_stuck = victim->was_slow = true;
    if (fault == KILL || fault == FREEZE)
        victim->health = fault == KILL ? GONE : FROZEN;
    if (fault == GARBLE)
        garble(sim, one_in(sim, 2) ? &sim->to_master[worker] : &sim->to_worker[worker]);
    if (fault == CUT_ONE_PEER)
        cut_link(sim, worker, dice_roll(&sim->dice, sim->settings.workers));
    for (size_t i = 0; fault == CUT_ALL_PEERS && i < sim->settings.workers; i++)
        cut_link(sim, worker, i);
    if (fault == MEND_PEERS)
        memset(victim->cut_from, 0, sizeof victim->cut_from);
}
