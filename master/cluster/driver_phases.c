/* What the master does at the start of an epoch, and at each phase's start and end. */
#include "master/cluster/driver_state.h"

#include "common/base/thread.h"
#include "master/explain/console.h"

#include <stdlib.h>

enum { SURVEY_TURNS_FOR_A_MEMBER = 16 };

void driver_send(driver *self, size_t worker, message *content)
{
    content->epoch = self->view->epoch;
    objects_send(self->team, worker, content);
}

static size_t sample_bytes(const driver *self)
{
    return size_min(budget_master_bytes(self->request->means) / 4, self->where.room.smallest.sample_bytes);
}

static void forget_epoch(driver *self)
{
    outcome *result = self->result;
    self->is_in_phase = false;
    self->reach.answers_due = 0;
    epoch_input_stop(&self->chunks);
    objects_forget(&self->errands);
    collector_new_epoch(self->output, self->view->is_last_epoch,
                        turnstile_threshold(self->plan, self->view->member_count));
    tally_free(&result->counts);
    tally_init(&result->counts, self->plan->table_count, self->where.room.smallest.sample_bytes);
    ledger_begin_epoch(&self->kept, self->view);
    for (size_t i = 0; i < result->worker_count; i++)
        result->workers[i].rows_mapped = self->unwritten_bytes[i] = 0;
    if (!self->ranges) {
        sample_free(&self->sort_keys);
        self->sort_keys = (sample){.max_count = SORT_SAMPLE_KEYS, .max_bytes = sample_bytes(self) / 4};
    }
}

/* It borrows the scheduler's shares. */
static division divide(const driver *self, bytes finished)
{
    return (division){self->view->shares, self->view->member_count, finished};
}

static const ownership *deal(driver *self, size_t partitions, division terms)
{
    ownership_free(&self->owners);
    self->owners = ownership_deal(partitions, self->view->member_count, &terms);
    return &self->owners;
}

void driver_start_epoch(driver *self)
{
    const scheduler_view *view = self->view;
    forget_epoch(self);
    start_message start = {.plan = *self->plan,
                           .member_count = view->member_count,
                           .terms = divide(self, self->finished_partitions),
                           .first_phase = (uint32_t)view->first_phase,
                           .members = allocate(view->member_count, sizeof(address))};
    for (size_t i = 0; i < view->member_count; i++)
        start.members[i] = self->team->workers[view->members[i]].where;
    for (start.member = 0; start.member < view->member_count; start.member++)
        driver_send(self, view->members[start.member], &(message){.kind = MESSAGE_START, .start = start});
    free(start.members);
}

scheduler_event driver_begin_phase(driver *self)
{
    phase step = driver_phase(self);
    begin_message begin = {.phase = (uint32_t)self->view->phase};
    phase_terms terms = {phase_kinds[step.kind].tasks, NULL, driver_is_resumable(self), driver_outlook(self)};
    if (step.kind == PHASE_LOAD)
        begin.poll = self->where.joins[step.join].poll.hashes;
    if (phase_reads_table(step)) {
        deal(self, size_min(SURVEY_TURNS_FOR_A_MEMBER * self->view->member_count, MAX_PARTITIONS),
             divide(self, (bytes){0}));
    } else if (step.kind == PHASE_SHARE) {
        placement_replicate(&self->where, self->plan, step.join, self->sizes);
        begin.sizes = self->where.joins[step.join].sizes;
        begin.size_count = self->plan->joins[step.join].partitions;
        begin.replicated = self->where.joins[step.join].replicated;
        if (self->plan->output.ordered && !self->request->means->has_workers)
            begin.ranges = placement_rank_bins(&self->where, self->plan);
    } else if (step.kind == PHASE_FINISH) {
        bool is_last = step.join + 1 == self->plan->join_count;
        terms.owners = deal(self, self->plan->joins[step.join].partitions,
                            divide(self, is_last ? self->finished_partitions : (bytes){0}));
    } else if (step.kind == PHASE_SPREAD) {
        begin.ranges = self->ranges =
            self->ranges ? self->ranges : placement_ranges(&self->where, self->sizes[0]);
        begin.keys = self->sort_keys;
        scheduler_share_again(self->schedule);
        begin.terms = divide(self, self->finished_ranges);
        deal(self, self->ranges, begin.terms);
    } else if (step.kind == PHASE_SORT) {
        terms.owners = &self->owners;
        collector_expect_order(self->output);
    }
    begin.filter_words = self->where.joins[step.join].filter_words;
    for (size_t i = 0; i < self->view->member_count; i++)
        driver_send(self, self->view->members[i], &(message){.kind = MESSAGE_BEGIN, .begin = begin});
    if (phase_reads_table(step))
        driver_begin_input(self);
    memset(self->sizes, 0, sizeof self->sizes);
    self->is_in_phase = true;
    self->unit_count = terms.owners ? terms.owners->partitions : 0;
    self->units_done = 0;
    for (size_t i = 0; i < self->unit_count; i++)
        self->units_done += self->owners.homes[i].is_finished;
    return (scheduler_event){EVENT_PLANNED, .now_ms = clock_ms(), .terms = terms};
}

void driver_take_phase_end(driver *self, const ended_message *ended)
{
    for (size_t i = 0; i < ended->size_count; i++)
        part_size_add(&self->sizes[i], ended->sizes[i]);
    filter_poll_add_answer(&self->where.joins[driver_phase(self).join].poll, bytes_span(&ended->met));
    if (!self->ranges)
        sample_merge(&self->sort_keys, &ended->keys);
    if (driver_counts_fit(self, &ended->counts))
        tally_add(&self->result->counts, &ended->counts);
}

void driver_show_progress(const driver *self)
{
    if (!self->is_in_phase || !self->reach.is_settled || self->is_finishing)
        return;
    phase step = driver_phase(self);
    progress now = {phase_kinds[step.kind].activity, .rows_out = self->result->rows_out,
                    .fraction = self->unit_count ? (double)self->units_done / (double)self->unit_count : -1};
    if (phase_reads_table(step)) {
        now.subject = self->request->tables[self->chunks.table]->name;
        now.bytes = self->chunks.taken_bytes;
        now.fraction = epoch_input_progress(&self->chunks);
    }
    console_progress(&now);
}
