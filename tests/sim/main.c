/* With no argument, runs 10,000 schedules. With a seed, replays that one and prints each step. */
#include "tests/sim/sim.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { SCHEDULES = 10000, MOST_TURNS = 1000000, MOST_FAULTS = 8 };

void sim_fail(const world *sim, const char *broken_promise)
{
    printf("failed: %s\nTo replay it, give this seed as the argument: %" PRIu64 "\n", broken_promise,
           sim->seed);
    exit(EXIT_FAILURE);
}

void sim_trace(const world *sim, const char *format, ...)
{
    if (!sim->is_traced)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

static void make_phase(world *sim, model_phase *made)
{
    static const task_style styles[] = {TASKS_NONE, TASKS_CHUNKS, TASKS_CHUNKS, TASKS_PARTITIONS,
                                        TASKS_IN_ORDER};
    made->style = DICE_PICK(&sim->dice, styles);
    bool of_chunks = made->style == TASKS_CHUNKS, has_bad_units = one_in(sim, 15);
    made->feeds_nothing = made->style >= TASKS_PARTITIONS && one_in(sim, 2);
    made->input_fails = of_chunks && one_in(sim, 30);
    if (made->style != TASKS_NONE)
        made->unit_count = dice_roll(&sim->dice, one_in(sim, 3) ? 4 : MOST_UNITS + 1);
    /* A chunk is named by its position: a file's index in the high bits, then an offset. */
    uint64_t position = 0;
    for (size_t i = 0; i < made->unit_count; i++) {
        model_unit *unit = &made->units[i];
        unit->name = of_chunks ? position : i;
        unit->bytes = of_chunks ? 1 + dice_roll(&sim->dice, 100) : 0;
        unit->rows = dice_roll(&sim->dice, 3);
        unit->steps = one_in(sim, 300) ? 200 : 0;
        unit->is_bad = has_bad_units && one_in(sim, 4);
        unit->is_deadly = one_in(sim, 1000);
        position = one_in(sim, 8) ? ((position >> 44) + 1) << 44 : position + unit->bytes;
    }
}

static void make_world(world *sim)
{
    static const uint32_t milli_cpus[] = {1000, 1000, 1000, 4000, 500, 100};
    static const uint64_t windows[] = {1, 120, UINT64_MAX};
    size_t workers = 1 + dice_roll(&sim->dice, MOST_WORKERS);
    sim->settings = (scheduler_settings){.workers = workers, .sizes = sim->sizes, .patience_ms = 3000};
    sim->settings.min_workers = one_in(sim, 4) ? dice_roll(&sim->dice, workers + 1) : 1;
    sim->settings.phases = 1 + dice_roll(&sim->dice, MOST_PHASES);
    sim->settings.window_bytes = DICE_PICK(&sim->dice, windows);
    for (size_t i = 0; i < workers; i++) {
        model_worker *worker = &sim->workers[i];
        worker->was_slow = one_in(sim, 10);
        worker->slowness = worker->was_slow ? 8 : 1;
        worker->is_dropped = one_in(sim, 20);
        uint32_t cpus = DICE_PICK(&sim->dice, milli_cpus);
        sim->sizes[i] = (worker_size){worker->is_dropped ? 0 : 1 + (unsigned)dice_roll(&sim->dice, 4),
                                      (cpus + 999) / 1000, cpus};
        sim->to_worker[i].count = sim->to_master[i].count = 0;
        sim->to_worker[i].received = sim->to_worker[i].sent;
        sim->to_master[i].received = sim->to_master[i].sent;
    }
    for (size_t i = 0; i < sim->settings.phases; i++)
        make_phase(sim, &sim->phases[i]);
    size_t scan = dice_roll(&sim->dice, sim->settings.phases);
    sim->phases[scan].is_resumable = scan && sim->phases[scan].style == TASKS_CHUNKS;
    for (size_t i = 0; sim->phases[scan].is_resumable && i < scan; i++)
        sim->phases[i].feeds_nothing = false;
    sim->load = 1;
    sim->kept = ledger_new(workers);
}

static void take_turn(world *sim)
{
    size_t worker = dice_roll(&sim->dice, sim->settings.workers), actor = dice_roll(&sim->dice, 8);
    clock_tick(sim);
    if (actor < 4)
        worker_take_turn(sim, worker);
    else if (actor < 6)
        driver_hear(sim, worker);
    else if (actor < 7)
        driver_read_input(sim);
    else
        driver_watch(sim, worker);
}

typedef struct {
    unsigned endings[ACTION_FAIL_NO_PROGRESS + 1], recoveries, redivisions, skips,
        complaints[COMPLAINT_COUNT];
} totals;

static void simulate(uint64_t seed, bool is_traced, totals *seen)
{
    static const size_t turns_between_faults[] = {30, 300, 1000};
    static note_queue to_worker[MOST_WORKERS], to_master[MOST_WORKERS];
    world sim = {seed, seed, is_traced, .to_worker = to_worker, .to_master = to_master};
    make_world(&sim);
    size_t faults = dice_roll(&sim.dice, MOST_FAULTS + 1), calm = DICE_PICK(&sim.dice, turns_between_faults);
    sim.schedule = scheduler_new(&sim.settings);
    sim.view = scheduler_look(sim.schedule);
    driver_take_actions(&sim);
    for (size_t turn = 0; sim.stage != OVER; turn++) {
        CHECK(&sim, turn < MOST_TURNS, "the run does not end");
        if (faults && one_in(&sim, calm)) {
            faults--;
            inject_fault(&sim);
        }
        take_turn(&sim);
    }
    /* Messages and timeouts that are still on their way must change nothing. */
    for (size_t turn = 0; turn < 100; turn++)
        take_turn(&sim);
    scheduler_free(sim.schedule);
    ownership_free(&sim.owners);
    ledger_free(&sim.kept);
    seen->redivisions += sim.redivisions;
    seen->skips += sim.skips;
    for (size_t cause = 0; cause < COMPLAINT_COUNT; cause++)
        seen->complaints[cause] += sim.complaints[cause];
    seen->endings[sim.ending]++;
    seen->recoveries += sim.ending == ACTION_FINISH && sim.epoch > 1;
}

int main(int count, char **arguments)
{
    totals seen = {0};
    if (count > 1) {
        char *end;
        uint64_t seed = strtoull(arguments[1], &end, 10);
        if (count > 2 || *end || end == arguments[1]) {
            fprintf(stderr, "usage: %s [SEED]\n", arguments[0]);
            return 2;
        }
        simulate(seed, true, &seen);
        return EXIT_SUCCESS;
    }
    for (uint64_t seed = 0; seed < SCHEDULES; seed++)
        simulate(seed, false, &seen);
    printf("%d schedules: %u finished (%u after a loss), %u met bad input, %u had too few workers, "
           "%u made no progress\n",
           SCHEDULES, seen.endings[ACTION_FINISH], seen.recoveries, seen.endings[ACTION_FAIL_INPUT],
           seen.endings[ACTION_FAIL_TOO_FEW], seen.endings[ACTION_FAIL_NO_PROGRESS]);
    printf("%u chunks skipped, %u redivisions; workers called too small %u, slow %u, stuck %u\n", seen.skips,
           seen.redivisions, seen.complaints[CAUSE_FEW_CPUS], seen.complaints[CAUSE_SLOW],
           seen.complaints[CAUSE_STUCK]);
    /* A simulation that never reaches an ending says nothing about it. */
    bool reached_all = seen.recoveries && seen.redivisions && seen.skips;
    for (size_t cause = CAUSE_FEW_CPUS; cause < COMPLAINT_COUNT; cause++)
        reached_all &= seen.complaints[cause] > 0;
    for (size_t ending = ACTION_FINISH; ending < COUNT_OF(seen.endings); ending++)
        reached_all &= seen.endings[ending] > 0;
    return reached_all ? EXIT_SUCCESS : EXIT_FAILURE;
}
