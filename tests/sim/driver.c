/* A model of the master's driver and collector. Unlike the real one, it lets through messages from old epochs
 * and from workers that were given up, so that the scheduler must see them for what they are. */
#include "tests/sim/sim.h"

#include <inttypes.h>

static void send_to(world *sim, size_t worker, note content)
{
    content.event.epoch = sim->view->epoch;
    queue_send(sim, &sim->to_worker[worker], content);
}

static void send_to_members(world *sim, note content)
{
    content.member_count = sim->view->member_count;
    memcpy(content.members, sim->view->members, content.member_count * sizeof *content.members);
    for (size_t i = 0; i < content.member_count; i++)
        send_to(sim, content.members[i], content);
}

static void take_action(world *sim, const scheduler_action *action)
{
    model_phase *now = &sim->phases[sim->phase];
    model_unit *unit;
    switch (action->kind) {
    case ACTION_NEW_EPOCH:
        send_to_members(sim, (note){.kind = NOTE_START});
        break;
    case ACTION_PLAN:
        sim->chunks_given = 0;
        sim->input_is_over = false;
        scheduler_step(sim->schedule,
                       (scheduler_event){EVENT_PLANNED, .style = now->style, .amount = now->unit_count});
        break;
    case ACTION_ASSIGN:
        send_to(sim, action->worker,
                (note){NOTE_TASK, .phase = sim->phase,
                       .index = (size_t)(unit_named(sim, action->unit) - now->units), .muted = action->muted,
                       .event.unit = action->unit});
        break;
    case ACTION_COMMIT:
        unit = unit_named(sim, action->unit);
        unit->rows_written += unit->rows_held;
        unit->rows_held = 0;
        break;
    case ACTION_END:
        send_to_members(sim, (note){.kind = NOTE_END});
        break;
    default:
        break;
    }
}

void driver_take_actions(world *sim)
{
    static const char *const names[] = {
        "new epoch", "plan",   "assign",      "commit",        "end phase",
        "drop",      "finish", "fail: input", "fail: too few", "fail: no progress"};
    for (scheduler_action action; scheduler_next_action(sim->schedule, &action);) {
        sim_trace(sim, "    %s: worker %zu, unit %" PRIu64 "%s", names[action.kind], action.worker,
                  action.unit, action.muted ? ", muted" : "");
        judge_action(sim, &action);
        take_action(sim, &action);
    }
    judge_rest(sim);
}

static void step(world *sim, scheduler_event event)
{
    static const char *const names[] = {"ready", "done",    "bad input", "ended",     "peer lost",
                                        "lost",  "planned", "chunk",     "input end", "input failed"};
    sim_trace(sim, "  %s: worker %zu, epoch %" PRIu32 ", unit %" PRIu64, names[event.kind], event.worker,
              event.epoch, event.unit);
    scheduler_step(sim->schedule, event);
    driver_take_actions(sim);
}

void driver_hear(world *sim, size_t worker)
{
    note heard;
    if (!queue_take(sim, worker, &sim->to_master[worker], &heard))
        return;
    bool is_live = heard.event.epoch == sim->epoch && !sim->workers[worker].is_dropped;
    if (heard.kind == NOTE_EVENT) {
        if (is_live)
            judge_event(sim, &heard);
        step(sim, heard.event);
    } else if (is_live) {
        model_unit *unit = &sim->phases[heard.phase].units[heard.index];
        *(sim->is_final ? &unit->rows_written : &unit->rows_held) += heard.event.amount;
    }
}

/* A timeout may come before or after a peer's report, before the last messages are read, and twice. */
void driver_watch(world *sim, size_t worker)
{
    model_worker *watched = &sim->workers[worker];
    if (!watched->is_dropped && watched->health == RUNNING)
        return;
    if (!one_in(sim, watched->is_dropped ? 50 : watched->link_is_broken ? 2 : 10))
        return;
    watched->is_dropped = true;
    step(sim, (scheduler_event){.kind = EVENT_LOST, .worker = worker});
}

void driver_read_input(world *sim)
{
    if (!scheduler_wants_chunk(sim->schedule))
        return;
    const model_phase *now = &sim->phases[sim->phase];
    CHECK(sim, sim->stage == AWAIT_TASKS && now->style == TASKS_CHUNKS && !sim->input_is_over,
          "it wants a chunk when none can come");
    sim->input_is_over = sim->chunks_given == now->unit_count;
    if (sim->input_is_over) {
        step(sim, (scheduler_event){.kind = now->input_fails ? EVENT_INPUT_FAILED : EVENT_INPUT_END});
        return;
    }
    const model_unit *next = &now->units[sim->chunks_given++];
    step(sim,
         (scheduler_event){EVENT_CHUNK, .unit = next->name, .extent = next->bytes, .amount = next->bytes});
}
