/* Settles a job's sizes from what the workers granted, and makes the parts that the driver connects. */
#include "master/cluster/driver_state.h"

#include "common/base/thread.h"
#include "master/explain/console.h"
#include "proto/plan/streams.h"
#include "storage/local/scratch_file.h"

#include <stdlib.h>
#include <unistd.h>

static size_t least_row_limit(const cluster *team, const resources *means)
{
    size_t memory_bytes = means->memory_bytes;
    for (size_t i = 0; !team->embedded && i < team->count; i++)
        if (cluster_is_live(team, i))
            memory_bytes = size_min(memory_bytes, team->workers[i].facts.memory_bytes);
    return grant_row_limit_bytes(memory_bytes);
}

/* Also gives each worker's size. */
static capacity measure_cluster(const cluster *team, const job *plan, worker_size *sizes)
{
    capacity room = {0};
    for (size_t i = 0; i < team->count; i++) {
        const cluster_worker *worker = &team->workers[i];
        if (!cluster_is_live(team, i))
            continue;
        grant own = grant_divide(worker->granted_bytes, worker->facts.threads, plan);
        sizes[i] = (worker_size){budget_max_tasks(own.lanes), own.lanes,
                                 (uint32_t)size_clamp(worker->facts.milli_cpus, 1, 1000 * (size_t)own.lanes)};
        room.lanes += own.lanes;
        room.smallest = room.workers++ ? grant_smaller(room.smallest, own) : own;
    }
    return room;
}

void driver_size_input(driver *self, size_t table, bool workers_read)
{
    bool is_scanned = table == phase_table(self->plan, (phase){PHASE_SCAN, 0});
    self->input_settings[table] =
        budget_input(self->request->means, &self->where, self->request->tables[table], is_scanned,
                     workers_read, self->bell);
}

static void settle_job(driver *self, worker_size *sizes)
{
    const join_request *request = self->request;
    const resources *means = request->means;
    job *plan = request->plan;
    plan->seed = random_number();
    plan->sample_keys = console_takes_warnings();
    plan->row_limit_bytes = (uint32_t)least_row_limit(self->team, means);
    bool embedded_writes_parts = !plan->output.ordered && !format_is_columnar(plan->output.format.kind);
    bool workers_see_files = means->has_workers ? means->shared_storage : embedded_writes_parts;
    if (workers_see_files && request->spec->output.path && destination_is_folder(request->spec->output.path))
        plan->parts_folder =
            bytes_copy(span_of(destination_staging(request->outputs[STREAM_ROWS], means->has_workers)));
    plan->fetches_objects = means->has_workers && budget_fetch_bytes(means, request->spec);
    capacity room = measure_cluster(self->team, plan, sizes);
    budget_size_output(means, room, plan);
    placement_init(&self->where, plan, request->tables, request->notes, means->plan, room);
    self->chunks = (epoch_input){plan, request->tables, self->input_settings,
                                 .surveys_at_once = (plan->fetches_objects ? 2 : 4) * room.lanes};
}

static file_assembler *new_assembler(const driver *self, stream which, output_format format)
{
    const resources *means = self->request->means;
    bool is_rows = which == STREAM_ROWS;
    return format_assembler_new(&(assembler_settings){
        format, is_rows ? self->plan->output.packing : COMPRESSION_SNAPPY,
        is_rows && self->plan->output.ordered, budget_hold_bytes(means), local_scratch_new(means->temp_dir)});
}

static collector *start_collector(const driver *self)
{
    const resources *means = self->request->means;
    collector_settings settings = {.workers = self->team->count,
                                   .hold_bytes = budget_hold_bytes(means),
                                   .credit_bytes = self->plan->window_bytes / 4,
                                   .temp_dir = means->temp_dir,
                                   .bell = self->bell};
    for (size_t which = 0; which < STREAM_COUNT; which++) {
        settings.outputs[which] = self->request->outputs[which];
        output_format format = job_stream_format(self->plan, (stream)which);
        if (settings.outputs[which] && format_is_columnar(format.kind))
            destination_assemble(settings.outputs[which], new_assembler(self, (stream)which, format));
        else if (which != STREAM_ROWS) /* workers compress those */
            settings.packing[which] =
                destination_packing(job_spec_output(self->request->spec, (stream)which));
    }
    return collector_start(&settings);
}

void driver_set_up(driver *self)
{
    const resources *means = self->request->means;
    self->start_seconds = clock_seconds();
    self->start_cpu_us = clock_process_us();
    self->sizes_of_workers = allocate(self->team->count, sizeof(worker_size));
    self->unwritten_bytes = allocate(self->team->count, sizeof(uint64_t));
    self->kept = ledger_new(self->team->count);
    self->bell = bell_new();
    settle_job(self, self->sizes_of_workers);
    self->schedule = scheduler_new(&(scheduler_settings){
        self->team->count, self->team->options->min_workers, phase_count(self->plan), self->sizes_of_workers,
        budget_window_bytes(means, self->where.room), driver_patience_ms(self), clock_ms()});
    self->view = scheduler_look(self->schedule);
    self->output = start_collector(self);
    self->result->worker_count = self->team->count;
    self->result->workers = allocate(self->team->count, sizeof *self->result->workers);
}

static void complete_outcome(const driver *self)
{
    outcome *result = self->result;
    result->has_workers = !self->team->embedded;
    result->workers_wrote = self->plan->parts_folder.size;
    result->epochs = self->view->epoch - self->view->redivisions;
    for (size_t i = 0; i < result->counts.table_count; i++) {
        result->counts.tables[i].skipped += self->chunks.skipped_rows[i];
        result->counts.tables[i].filtered += self->chunks.filtered_rows[i];
    }
    for (size_t i = 0; i < self->plan->join_count; i++)
        result->joins[i] = (join_outcome){
            self->where.joins[i].is_broadcast, self->where.joins[i].hot_partitions,
            (uint64_t)self->where.joins[i].filter_words * self->plan->joins[i].partitions * sizeof(uint64_t)};
    for (size_t i = 0; i < result->worker_count; i++) {
        const cluster_worker *worker = &self->team->workers[i];
        result->workers[i].address = worker->name;
        result->workers[i].rows_mapped += ledger_sum(&self->kept, i, &result->counts);
        result->workers[i].lost = !worker->line.link;
        result->bytes_sent += worker->line.bytes_sent;
        result->bytes_received += worker->line.bytes_received;
    }
}

void driver_tear_down(driver *self)
{
    complete_outcome(self);
    if (!self->has_failed)
        driver_warn_if_master_limits(self);
    epoch_input_stop(&self->chunks);
    objects_forget(&self->errands);
    collector_stop(self->output);
    scheduler_free(self->schedule);
    placement_free(&self->where);
    sample_free(&self->sort_keys);
    ownership_free(&self->owners);
    ledger_free(&self->kept);
    bytes_free(&self->finished_partitions);
    bytes_free(&self->finished_ranges);
    free(self->sizes_of_workers);
    free(self->unwritten_bytes);
    close(self->bell);
}

void outcome_free(outcome *result)
{
    tally_free(&result->counts);
    free(result->workers);
}
