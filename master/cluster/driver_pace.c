/* What the driver knows that bears on the workers' paces, and what it tells the user of them. */
#include "master/cluster/driver_state.h"

#include "common/base/machine.h"
#include "common/base/thread.h"
#include "master/explain/console.h"

#include <math.h>

/* A shorter or smaller job shows little, and has little to gain. */
static const double TELLING_SECONDS = 2;
#define TELLING_BYTES (32 * MIB)

/* As a part of reading all the tables, which is about half of a join that shuffles. */
static double phase_weight(const driver *self, phase step, double all_bytes)
{
    const join_placement *chosen = &self->where.joins[step.join];
    if (phase_reads_table(step))
        return (double)self->request->tables[phase_table(self->plan, step)]->estimated_bytes / all_bytes;
    if (step.kind == PHASE_FINISH)
        return chosen->is_broadcast || self->plan->joins[step.join].partitions == 1
                   ? 0
                   : 1.0 / (double)self->plan->join_count;
    return step.kind == PHASE_SORT ? 0.75 : step.kind == PHASE_SPREAD ? 0.25 : 0;
}

phase_outlook driver_outlook(const driver *self)
{
    double all_bytes = 1, all = 1e-9;
    for (size_t i = 0; i < self->plan->table_count; i++)
        all_bytes += (double)self->request->tables[i]->estimated_bytes;
    phase_outlook outlook = {0};
    for (size_t i = 0; i < phase_count(self->plan); i++) {
        phase step = phase_at(self->plan, i);
        double weight = phase_weight(self, step, all_bytes), later = i > self->view->phase ? weight : 0;
        /* Ranges get their owners only as the rows are spread. */
        bool is_owned = step.kind == PHASE_FINISH || (step.kind == PHASE_SORT && i == self->view->phase + 1);
        all += weight;
        outlook.now += i == self->view->phase ? weight : 0;
        outlook.later += later;
        outlook.later_owned += is_owned ? later : 0;
    }
    return (phase_outlook){outlook.now / all, outlook.later / all, outlook.later_owned / all};
}

scheduler_event driver_take_beat(driver *self, size_t worker, const effort *spent)
{
    scheduler_event beat = {EVENT_BEAT, worker, self->view->epoch, .spent = *spent};
    self->workers_cpu_us += spent->cpu_us;
    for (size_t i = 0; i < self->view->member_count; i++)
        beat.is_held_up |= self->unwritten_bytes[self->view->members[i]] >= self->plan->window_bytes / 4 * 3;
    if (self->is_in_phase && self->reach.is_settled && phase_reads_table(driver_phase(self)))
        beat.fraction_read = fmax(0, epoch_input_progress(&self->chunks));
    return beat;
}

static double cpus_of(const cluster_worker *worker)
{
    return (double)worker->facts.milli_cpus / 1000;
}

char *driver_complaint(const driver *self, const scheduler_action *action)
{
    const cluster_worker *worker = &self->team->workers[action->worker],
                         *other = &self->team->workers[action->other];
    switch (action->cause) {
    case CAUSE_BROKEN_LINK:
        return string_printf("lost its link with %s", show_path(other->name).text);
    case CAUSE_FEW_CPUS:
        return string_printf("would be too slow, with %g CPU beside the %g of %s", cpus_of(worker),
                             cpus_of(other), show_path(other->name).text);
    case CAUSE_SLOW:
        return string_printf("is about %.0f times as slow as the others", action->slowness);
    default:
        return string_printf(
            "answers, but its work has been stuck for %g s, as on a disk or mount that hangs",
            (double)driver_patience_ms(self) / 1000);
    }
}

void driver_warn(const driver *self, const scheduler_action *action)
{
    char *text = driver_complaint(self, action);
    console_warn("worker %s %s; %s", show_path(self->team->workers[action->worker].name).text, text,
                 action->cause == CAUSE_SLOW ? "it gets less of the work"
                                             : "the job cannot spare it, and waits");
    free(text);
}

void driver_warn_if_master_limits(const driver *self)
{
    const outcome *result = self->result;
    double seconds = clock_seconds() - self->start_seconds, their_cpus = 0;
    if (self->team->embedded || seconds < TELLING_SECONDS ||
        result->bytes_sent + result->bytes_received < TELLING_BYTES)
        return;
    for (size_t i = 0; i < self->view->member_count; i++)
        their_cpus += cpus_of(&self->team->workers[self->view->members[i]]);
    double used = (double)(clock_process_us() - self->start_cpu_us) / 1e6 / seconds;
    double theirs = (double)self->workers_cpu_us / 1e6 / seconds,
           cpus = (double)machine_allowance().milli_cpus / 1000;
    /* With CPUs to spare, one of its threads can still be the limit. */
    bool is_busy = used > 0.8 * cpus || (used > 0.8 && used > theirs);
    if (!is_busy || theirs > their_cpus / 2)
        return;
    console_warn(
        "this master limits the job: it kept %.2g of its %.2g CPUs busy, while the workers used %.0f%% of "
        "theirs; %s",
        used, cpus, 100 * theirs / their_cpus,
        result->bytes_sent > result->bytes_received / 4
            ? "put the input where the workers can read it and give them --data-dir, or run without --workers"
            : "let the workers write the output, with --shared-storage and -o DIR/, or run without "
              "--workers");
}
