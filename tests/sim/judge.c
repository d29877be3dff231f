/* The scheduler's promises. */
#include "tests/sim/sim.h"

enum { FRUITLESS_EPOCHS = 3 };

model_unit *unit_named(world *sim, uint64_t name)
{
    model_phase *now = &sim->phases[sim->phase];
    for (size_t i = 0; i < now->unit_count; i++)
        if (now->units[i].name == name)
            return &now->units[i];
    sim_fail(sim, "it names a unit that the phase does not have");
}

size_t live_count(const world *sim)
{
    size_t live = 0;
    for (size_t i = 0; i < sim->settings.workers; i++)
        live += !sim->workers[i].is_dropped;
    return live;
}

size_t workers_needed(const world *sim)
{
    return size_max(sim->settings.min_workers, 1);
}

static bool all_have_answered(const world *sim)
{
    for (size_t i = 0; i < sim->settings.workers; i++)
        if (!sim->workers[i].is_dropped && !sim->workers[i].has_answered)
            return false;
    return true;
}

static void await_answers(world *sim, bool of_start)
{
    sim->stage = of_start ? AWAIT_READY : AWAIT_ENDED;
    for (size_t i = 0; i < sim->settings.workers; i++)
        sim->workers[i].has_answered = false;
}

/* The index of the phase's first unit in this state, or NO_INDEX. */
static size_t first_unit(const world *sim, unsigned state)
{
    const model_phase *now = &sim->phases[sim->phase];
    for (size_t i = 0; i < now->unit_count; i++)
        if (now->units[i].state == state)
            return i;
    return NO_INDEX;
}

void judge_event(world *sim, const note *heard)
{
    event_kind kind = heard->event.kind;
    model_unit *unit = &sim->phases[heard->phase].units[heard->index];
    if ((kind == EVENT_DONE || kind == EVENT_BAD_INPUT) && unit->state == UNIT_RUNNING) {
        unit->state = kind == EVENT_DONE ? UNIT_DONE : UNIT_FAILED;
        unit->is_held = kind == EVENT_DONE && sim->phases[heard->phase].is_resumable;
        unit->holder = heard->event.worker;
        sim->workers[heard->event.worker].tasks_given--;
    }
    if ((kind == EVENT_READY && sim->stage == AWAIT_READY) || kind == EVENT_ENDED)
        sim->workers[heard->event.worker].has_answered = true;
}

static void close_epoch(world *sim)
{
    if (sim->committed_new_unit)
        sim->fruitless_epochs = 0;
    else if (sim->tried_new_unit)
        sim->fruitless_epochs++;
    sim->tried_new_unit = sim->committed_new_unit = false;
}

static void judge_new_epoch(world *sim)
{
    judge_shares(sim);
    close_epoch(sim);
    CHECK(sim, sim->view->epoch == ++sim->epoch, "epochs are not numbered in turn");
    CHECK(sim, sim->epoch <= 2 * sim->settings.workers + sim->redivisions,
          "epochs follow each other for no cause");
    CHECK(sim, live_count(sim) >= workers_needed(sim), "it goes on with too few workers");
    CHECK(sim, sim->fruitless_epochs < FRUITLESS_EPOCHS, "it tries again after three fruitless epochs");
    CHECK(sim, sim->view->member_count == live_count(sim), "the members are not the live workers");
    for (size_t i = 0; i < sim->view->member_count; i++)
        CHECK(sim, !sim->workers[sim->view->members[i]].is_dropped, "a lost worker is a member");
    sim->is_final = live_count(sim) == workers_needed(sim);
    sim->phase = sim->resume_phase;
    for (size_t i = 0; i < sim->settings.workers; i++)
        sim->workers[i].tasks_given = 0;
    await_answers(sim, true);
    for (model_phase *each = sim->phases; each < sim->phases + sim->settings.phases; each++) {
        for (size_t i = 0; i < each->unit_count; i++) {
            each->units[i].state = each->feeds_nothing && each->units[i].commits ? UNIT_DONE : UNIT_WAITING;
            each->units[i].rows_held = 0;
        }
    }
}

static void pass_barrier(world *sim)
{
    CHECK(sim, sim->stage != AWAIT_TASKS && all_have_answered(sim), "it goes on before all have answered");
    sim->phase += sim->stage == AWAIT_ENDED;
    sim->stage = AWAIT_TASKS;
    CHECK(sim, sim->view->phase == sim->phase && sim->view->epoch == sim->epoch, "it is in the wrong phase");
}

typedef struct {
    size_t tasks;
    uint64_t bytes;
} load;

static load load_of(const world *sim, size_t worker)
{
    const model_phase *now = &sim->phases[sim->phase];
    load held = {0};
    for (const model_unit *unit = now->units; unit < now->units + now->unit_count; unit++)
        if (unit->state == UNIT_RUNNING && unit->worker == worker)
            held = (load){held.tasks + 1, held.bytes + unit->bytes};
    return held;
}

static bool has_room(const world *sim, size_t worker)
{
    load held = load_of(sim, worker);
    return !sim->workers[worker].is_dropped && held.tasks < sim->sizes[worker].max_tasks &&
           held.bytes < sim->settings.window_bytes;
}

static bool all_windows_are_full(const world *sim)
{
    uint64_t held_bytes = 0;
    for (size_t i = 0; i < sim->view->member_count; i++)
        held_bytes += load_of(sim, sim->view->members[i]).bytes;
    return held_bytes >= sim->view->member_count * sim->settings.window_bytes;
}

static size_t owner_of(const world *sim, size_t partition)
{
    return sim->view->members[sim->owners.homes[partition].owner];
}

static size_t first_unfinished(const world *sim)
{
    return size_min(first_unit(sim, UNIT_WAITING), first_unit(sim, UNIT_RUNNING));
}

static size_t all_tasks(const world *sim)
{
    size_t tasks = 0;
    for (size_t i = 0; i < sim->view->member_count; i++)
        tasks += sim->sizes[sim->view->members[i]].max_tasks;
    return tasks;
}

static bool has_left_marks(const world *sim, const model_unit *unit)
{
    return unit->is_held && !sim->workers[unit->holder].is_dropped;
}

static void judge_skip(world *sim, const scheduler_action *action)
{
    model_unit *unit = unit_named(sim, action->unit);
    CHECK(sim, unit->state == UNIT_WAITING && unit->commits && has_left_marks(sim, unit),
          "a chunk is skipped whose rows or marks are missing");
    unit->state = UNIT_DONE;
    sim->skips++;
}

static void judge_assign(world *sim, const scheduler_action *action)
{
    model_unit *unit = unit_named(sim, action->unit);
    task_style style = sim->phases[sim->phase].style;
    CHECK(sim, sim->stage == AWAIT_TASKS && unit->state == UNIT_WAITING, "a unit is given out twice");
    CHECK(sim, action->muted == (unit->commits > 0), "muted units are not just the committed ones");
    CHECK(sim, has_room(sim, action->worker), "a worker is given more tasks or bytes than it may hold");
    CHECK(sim, first_unit(sim, UNIT_FAILED) == NO_INDEX, "work is given out after bad input");
    CHECK(sim, style == TASKS_CHUNKS || action->worker == owner_of(sim, action->unit),
          "a partition does not go to its owner");
    CHECK(sim, style != TASKS_IN_ORDER || action->unit < first_unfinished(sim) + all_tasks(sim),
          "a unit runs too far ahead of its turn");
    CHECK(sim, !has_left_marks(sim, unit), "a chunk is run again that could be skipped");
    sim->workers[action->worker].tasks_given++;
    unit->state = UNIT_RUNNING;
    unit->worker = action->worker;
    sim->tried_new_unit |= !action->muted;
}

static void judge_commit(world *sim, const scheduler_action *action)
{
    model_unit *unit = unit_named(sim, action->unit);
    CHECK(sim, unit->commits++ == 0, "a unit is committed twice");
    CHECK(sim, unit->state == UNIT_DONE && unit->worker == action->worker,
          "a unit is committed that was not done in this epoch");
    CHECK(sim, action->rows == unit->rows, "a commit has the wrong count of rows");
    CHECK(sim, sim->phases[sim->phase].style != TASKS_IN_ORDER || action->unit == 0 || unit[-1].commits,
          "a unit is committed out of order");
    sim->committed_new_unit = true;
}

static void judge_end(world *sim)
{
    const model_phase *now = &sim->phases[sim->phase];
    CHECK(sim, sim->stage == AWAIT_TASKS, "a phase ends twice");
    CHECK(sim, now->style != TASKS_CHUNKS || (sim->input_is_over && !now->input_fails),
          "a phase ends before its input");
    for (const model_unit *unit = now->units; unit < now->units + now->unit_count; unit++) {
        CHECK(sim, unit->state == UNIT_DONE && unit->commits, "a phase ends before its units");
        CHECK(sim, unit->rows_written == unit->rows, "rows are not written exactly once");
    }
    await_answers(sim, false);
}

static void judge_broken_link(world *sim, const scheduler_action *action)
{
    model_worker *dropped = &sim->workers[action->worker], *other = &sim->workers[action->other];
    CHECK(sim, !dropped->is_dropped && !other->is_dropped, "a link to a lost worker costs another");
    CHECK(sim, dropped->has_blamed[action->other] || other->has_blamed[action->worker],
          "a worker is dropped over a link that nobody reported");
    CHECK(sim, dropped->has_had_fault, "a good worker is dropped for reporting a dead one");
}

static void judge_bad_input(const world *sim)
{
    const model_phase *now = &sim->phases[sim->phase];
    size_t failed = first_unit(sim, UNIT_FAILED);
    CHECK(sim, failed != NO_INDEX || (now->input_fails && sim->input_is_over), "good input is called bad");
    for (size_t i = 0; now->style == TASKS_CHUNKS && i < size_min(failed, now->unit_count); i++)
        CHECK(sim, now->units[i].state == UNIT_DONE, "it does not wait for the earliest bad chunk");
}

static void judge_ending(world *sim, action_kind ending)
{
    if (ending == ACTION_FINISH) {
        pass_barrier(sim);
        CHECK(sim, sim->phase == sim->settings.phases, "it finishes before the last phase");
        size_t units = 0;
        for (size_t i = 0; i < sim->settings.phases; i++)
            units += sim->phases[i].unit_count;
        CHECK(sim, driver_units_counted(sim) == units, "the totals do not count each unit once");
    } else if (ending == ACTION_FAIL_INPUT) {
        judge_bad_input(sim);
    } else if (ending == ACTION_FAIL_TOO_FEW) {
        CHECK(sim, live_count(sim) < workers_needed(sim), "it gives up with enough workers left");
    } else {
        close_epoch(sim);
        CHECK(sim, sim->fruitless_epochs == FRUITLESS_EPOCHS, "it gives up while it makes progress");
    }
    sim->stage = OVER;
    sim->ending = ending;
}

void judge_action(world *sim, const scheduler_action *action)
{
    CHECK(sim, sim->stage != OVER, "it acts after the end");
    switch (action->kind) {
    case ACTION_NEW_EPOCH:
        judge_new_epoch(sim);
        break;
    case ACTION_PLAN:
        pass_barrier(sim);
        CHECK(sim, sim->phase < sim->settings.phases, "it plans a phase after the last");
        sim->resume_phase = sim->phases[sim->phase].is_resumable ? sim->phase : sim->resume_phase;
        break;
    case ACTION_ASSIGN:
        judge_assign(sim, action);
        break;
    case ACTION_COMMIT:
        judge_commit(sim, action);
        break;
    case ACTION_END:
        judge_end(sim);
        break;
    case ACTION_SKIP:
        judge_skip(sim, action);
        break;
    case ACTION_WARN:
    case ACTION_DROP:
        (action->cause == CAUSE_BROKEN_LINK ? judge_broken_link : judge_complaint)(sim, action);
        sim->workers[action->worker].is_dropped |= action->kind == ACTION_DROP;
        break;
    default:
        judge_ending(sim, action->kind);
    }
}

/* Only such a worker must be given all the chunks that it may hold. */
static bool is_among_fastest(const world *sim, size_t worker)
{
    return sim->sizes[worker].milli_cpus >= 1000 && !any_was_slow(sim);
}

void judge_rest(world *sim)
{
    if (sim->stage == OVER)
        return;
    CHECK(sim, sim->view->member_count == live_count(sim), "a lost worker is still a member");
    if (sim->stage != AWAIT_TASKS)
        return;
    const model_phase *now = &sim->phases[sim->phase];
    size_t failed = first_unit(sim, UNIT_FAILED);
    if (failed != NO_INDEX) {
        CHECK(sim, now->style == TASKS_CHUNKS && first_unit(sim, UNIT_RUNNING) < failed,
              "bad input waits for work that cannot matter");
        return;
    }
    for (size_t i = 0; now->style == TASKS_CHUNKS && !sim->input_is_over && i < sim->settings.workers; i++)
        CHECK(sim,
              !has_room(sim, i) || (sim->workers[i].tasks_given && !is_among_fastest(sim, i)) ||
                  scheduler_wants_chunk(sim->schedule) != all_windows_are_full(sim),
              "a worker is left idle, or the windows overflow");
    for (size_t i = 0; now->style == TASKS_PARTITIONS && i < now->unit_count; i++)
        CHECK(sim, now->units[i].state != UNIT_WAITING || !has_room(sim, owner_of(sim, i)),
              "an owner is left idle");
}
