/* Time, and the heartbeats that say how workers spent it. A turn is a millisecond. */
#include "tests/sim/sim.h"

enum { BEAT_MS = 200, BUSIEST_LOAD = 10 };

static void spend_a_millisecond(world *sim, model_worker *self, const worker_size *size)
{
    bool has_work = self->task_count || self->must_end;
    self->spent.stuck_ms = self->is_stuck && has_work ? self->spent.stuck_ms + 1 : 0;
    size_t tasks = sim->stage == AWAIT_ENDED ? !self->has_answered : self->tasks_given;
    uint64_t cpu_us = size_min(1000 * tasks, size->milli_cpus) / self->slowness / sim->load;
    if (self->is_stuck)
        return;
    /* Behind a slow reader, what each gets done is a matter of chance. */
    cpu_us = sim->is_reader_slow ? cpu_us / (1 + 30 * (size_t)(self - sim->workers)) : cpu_us;
    self->spent.cpu_us += cpu_us;
    self->spent.work_us += cpu_us > 0; /* the rest comes with each chunk, so all processors are alike */
}

void clock_tick(world *sim)
{
    sim->now_ms++;
    /* A load on all the machines, or a reader that stops, is nobody's fault. */
    if (one_in(sim, 3000))
        sim->load = 1 + dice_roll(&sim->dice, BUSIEST_LOAD);
    if (one_in(sim, sim->is_reader_slow ? 2000 : 20000))
        sim->is_reader_slow = !sim->is_reader_slow;
    for (size_t i = 0; i < sim->settings.workers; i++) {
        model_worker *self = &sim->workers[i];
        if (self->health != RUNNING || self->is_dropped)
            continue;
        spend_a_millisecond(sim, self, &sim->sizes[i]);
        if ((sim->now_ms + 31 * i) % BEAT_MS)
            continue;
        worker_tell(sim, i,
                    (note){NOTE_EVENT,
                           .event = {EVENT_BEAT, .spent = self->spent, .is_held_up = sim->is_reader_slow}});
        self->spent = (effort){.stuck_ms = self->spent.stuck_ms};
    }
}
