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

static void plan_phase(world *sim, const model_phase *now)
{
    sim->chunks_given = 0;
    sim->input_is_over = false;
    uint8_t finished[MOST_UNITS];
    for (size_t i = 0; i < now->unit_count; i++)
        finished[i] = now->feeds_nothing && now->units[i].commits;
    if (now->style == TASKS_IN_ORDER)
        scheduler_share_again(sim->schedule);
    ownership_free(&sim->owners);
    sim->owners = ownership_deal(now->unit_count, sim->view->member_count,
                                 &(division){sim->view->shares, .finished = {finished, now->unit_count}});
    double weight = 1 / (double)sim->settings.phases, later = 1 - weight * (double)(sim->phase + 1);
    phase_terms terms = {now->style,
                         now->style >= TASKS_PARTITIONS ? &sim->owners : NULL,
                         now->is_resumable,
                         {weight, later, later / 2}};
    scheduler_step(sim->schedule, (scheduler_event){EVENT_PLANNED, .now_ms = sim->now_ms, .terms = terms});
}

/* Each unit counts as one row, for as long as the real driver would keep it. */
static void count_unit(world *sim, size_t worker)
{
    bool is_loaded = false;
    for (size_t i = sim->phase + 1; i < sim->settings.phases; i++)
        is_loaded |= sim->phases[i].is_resumable;
    keeping how_long = is_loaded                               ? KEPT_WITH_REPLICAS
                       : sim->view->holds_chunks               ? KEPT_WITH_WORKER
                       : sim->phases[sim->phase].feeds_nothing ? KEPT_FOR_GOOD
                                                               : KEEPING_COUNT;
    if (how_long == KEEPING_COUNT)
        sim->units_counted++;
    else
        ledger_add(&sim->kept, worker, how_long, &(tally){&(table_tally){.rows = 1}, .table_count = 1}, 1);
}

uint64_t driver_units_counted(const world *sim)
{
    table_tally kept = {0};
    uint64_t mapped = 0;
    for (size_t i = 0; i < sim->settings.workers; i++)
        mapped += ledger_sum(&sim->kept, i, &(tally){&kept, .table_count = 1});
    CHECK(sim, mapped == kept.rows, "the ledger's two counts differ");
    return sim->units_counted + kept.rows;
}

static void take_action(world *sim, const scheduler_action *action)
{
    model_phase *now = &sim->phases[sim->phase];
    model_unit *unit;
    switch (action->kind) {
    case ACTION_NEW_EPOCH:
        sim->units_counted = 0;
        ledger_begin_epoch(&sim->kept, sim->view);
        send_to_members(sim, (note){.kind = NOTE_START});
        break;
    case ACTION_PLAN:
        plan_phase(sim, now);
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
        if (now->feeds_nothing)
            count_unit(sim, action->worker);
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
    static const char *const names[] = {"new epoch", "plan",        "assign",        "skip",
                                        "commit",    "end phase",   "warn",          "drop",
                                        "finish",    "fail: input", "fail: too few", "fail: no progress"};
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
    static const char *const names[] = {"ready", "done",    "bad input", "ended",     "peer lost",   "beat",
                                        "lost",  "planned", "chunk",     "input end", "input failed"};
    sim_trace(sim, "  %s: worker %zu, epoch %" PRIu32 ", unit %" PRIu64, names[event.kind], event.worker,
              event.epoch, event.unit);
    event.now_ms = sim->now_ms;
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
        if (is_live && sim->stage != OVER && heard.event.kind == EVENT_DONE &&
            !sim->phases[heard.phase].feeds_nothing &&
            sim->phases[heard.phase].units[heard.index].state == UNIT_RUNNING)
            count_unit(sim, worker);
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
    step(sim, (scheduler_event){EVENT_CHUNK, .unit = next->name, .extent = next->bytes, .amount = next->bytes,
                                .pinned = dice_roll(&sim->dice, sim->settings.workers + 1)});
}
