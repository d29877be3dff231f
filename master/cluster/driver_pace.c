/* What the driver knows that bears on the workers' paces, and what it tells the user of them. */
#include "master/cluster/driver_state.h"

#include "common/base/machine.h"
#include "common/base/thread.h"
#include "master/cluster/bottleneck.h"
#include "master/explain/console.h"
#include "master/input/direct.h"

#include <math.h>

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
    cluster_worker *sender = &self->team->workers[worker];
    link_strain_read(&sender->strain, &sender->line.route, sender->line.bytes_received, beat.is_held_up,
                     clock_ms());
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

static job_load measure_load(const driver *self)
{
    double seconds = clock_seconds() - self->start_seconds;
    job_load load = {.seconds = seconds,
                     .sent_bytes = self->result->bytes_sent,
                     .received_bytes = self->result->bytes_received,
                     .master_cpus = (double)machine_allowance().milli_cpus / 1000,
                     .master_busy_cpus = (double)(clock_process_us() - self->start_cpu_us) / 1e6 / seconds,
                     .worker_busy_cpus = (double)self->workers_cpu_us / 1e6 / seconds,
                     .full_link_seconds = seconds};
    for (size_t i = 0; i < self->view->member_count; i++) {
        const cluster_worker *worker = &self->team->workers[self->view->members[i]];
        load.worker_cpus += cpus_of(worker);
        load.full_link_seconds = fmin(load.full_link_seconds, (double)worker->strain.full_ms / 1000);
    }
    return load;
}

/* Under --shared-storage, the master has read only what it must. */
static bool workers_could_read(const driver *self, table *input)
{
    return !self->request->means->shared_storage && !input->is_streamed && direct_describe(input, 0);
}

static avoidable_traffic find_avoidable_traffic(const driver *self)
{
    avoidable_traffic found = {.output = !self->result->workers_wrote};
    for (size_t i = 0; i < self->plan->table_count; i++)
        if (self->result->master_read[i] && workers_could_read(self, self->request->tables[i]))
            found.input_bytes += self->request->tables[i]->estimated_bytes;
    return found;
}

void driver_warn_if_master_limits(const driver *self)
{
    if (self->team->embedded)
        return;
    job_load load = measure_load(self);
    bottleneck found = bottleneck_find(&load);
    if (found == BOTTLENECK_ELSEWHERE)
        return;
    char *text = bottleneck_describe(found, &load, find_avoidable_traffic(self));
    console_warn("%s", text);
    free(text);
}
