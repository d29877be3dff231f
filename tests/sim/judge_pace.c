/* The scheduler's promises about slow workers. */
#include "tests/sim/sim.h"

bool any_was_slow(const world *sim)
{
    for (size_t i = 0; i < sim->settings.workers; i++)
        if (sim->workers[i].was_slow || sim->workers[i].has_had_fault)
            return true;
    return false;
}

void judge_shares(world *sim)
{
    CHECK(sim, sim->view->redivisions <= MOST_REDIVISIONS, "the work is divided again and again");
    if (sim->view->redivisions > sim->redivisions) {
        CHECK(sim, any_was_slow(sim), "the work is divided again among healthy workers");
        CHECK(sim, !sim->is_final, "it leaves an epoch whose rows are written as they come");
        sim->tried_new_unit = false;
    }
    sim->redivisions = sim->view->redivisions;
    for (size_t i = 0; i < sim->view->member_count; i++) {
        size_t worker = sim->view->members[i];
        CHECK(sim, sim->view->shares[i] > 0, "a member has no share");
        for (size_t other = 0; other < sim->view->member_count && !any_was_slow(sim); other++)
            CHECK(sim,
                  (sim->view->shares[i] < sim->view->shares[other]) ==
                      (sim->sizes[worker].milli_cpus < sim->sizes[sim->view->members[other]].milli_cpus),
                  "healthy workers' shares do not go by their CPUs");
    }
}

void judge_complaint(world *sim, const scheduler_action *action)
{
    model_worker *worker = &sim->workers[action->worker];
    const worker_size *size = &sim->sizes[action->worker];
    CHECK(sim, !worker->is_dropped, "it complains of a worker that is gone");
    CHECK(sim, action->kind == ACTION_WARN || live_count(sim) > workers_needed(sim),
          "it drops a slow worker that the job cannot spare");
    if (action->cause == CAUSE_FEW_CPUS)
        CHECK(sim,
              !sim->epoch && size->milli_cpus < 1000 &&
                  size->milli_cpus * 6 <= sim->sizes[action->other].milli_cpus,
              "a worker of a useful size is left out");
    else if (action->cause == CAUSE_STUCK)
        CHECK(sim, worker->was_stuck, "a worker that runs is called stuck");
    else
        CHECK(sim, worker->was_slow || worker->has_had_fault, "a healthy worker is called slow");
    CHECK(sim, action->kind == ACTION_DROP || !worker->warnings[action->cause]++, "a warning is given twice");
    sim->tried_new_unit &= action->kind != ACTION_DROP || action->cause != CAUSE_SLOW;
    sim->complaints[action->cause]++;
}
