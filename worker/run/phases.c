#include "worker/run/phases.h"

#include "worker/join/join.h"
#include "worker/join/range_router.h"
#include "worker/run/totals.h"

static exchange *current_exchange(const run_state *run)
{
    return run->step.kind >= PHASE_SPREAD ? run_ranges(run) : &run->exchanges[run->step.join];
}

static partition_home home_of(const run_state *run, size_t partition)
{
    return current_exchange(run)->owners.homes[partition];
}

static side build_side(const run_state *run)
{
    return run->plan->joins[run->step.join].build;
}

static replica *current_replica(const run_state *run)
{
    return &run->joins[run->step.join].copies;
}

static key_filter *current_filter(const run_state *run)
{
    return &run->joins[run->step.join].filter;
}

static replica_holders holders_of(const run_state *run, size_t join, size_t payload_bytes)
{
    return (replica_holders){run->box, run->member, run->members, &run->exchanges[join].owners,
                             buffer_fit(payload_bytes)};
}

static map_input current_input(const run_state *run)
{
    return (map_input){phase_table(run->plan, run->step), run->step.kind == PHASE_SCAN};
}

static chunk chunk_in(const message *task)
{
    return (chunk){task->task.sections, task->task.section_count, task->payload};
}

static bool begin_loading(run_state *run, const begin_message *begin)
{
    exchange *target = current_exchange(run);
    /* A finished partition still needs its filter, or records that it never saw would be taken for its own.
     */
    target->drops_finished[build_side(run)] &= !begin->filter_words;
    target->totals = allocate(target->owners.partitions, sizeof *target->totals);
    return key_filter_open_poll(current_filter(run), bytes_span(&begin->poll));
}

static bool map_chunk(lane *self, const message *task)
{
    const run_state *run = self->run;
    chunk rows = chunk_in(task);
    for (size_t i = 0; !rows.text && i < rows.section_count; i++)
        self->read_bytes += rows.sections[i].size;
    return mapper_read(&self->map, current_input(run), &rows,
                       join_sink(&self->joins[run->step.join], phase_side(run->plan, run->step)));
}

static void end_loading(run_state *run, ended_message *ended)
{
    exchange *target = current_exchange(run);
    ended->sizes = target->totals;
    ended->size_count = target->owners.partitions;
    target->totals = NULL;
    ended->met = key_filter_close_poll(current_filter(run));
}

static bool begin_sharing(run_state *run, const begin_message *begin)
{
    exchange *target = current_exchange(run);
    uint64_t room = run->limits.replica_bytes;
    for (size_t i = 0; i < run->step.join; i++)
        room -= run->joins[i].copies.cost + key_filter_bytes(&run->joins[i].filter);
    store_seal(target->stores[build_side(run)]);
    if (begin->size_count != target->owners.partitions ||
        begin->replicated.size != target->owners.partitions ||
        !key_filter_lay_out(current_filter(run), target->owners.partitions, begin->filter_words, &room) ||
        !replica_lay_out(current_replica(run), &run->plan->joins[run->step.join], begin->sizes,
                         bytes_span(&begin->replicated), room))
        return false;
    range_router_draw_map(&run->joins[run->step.join]);
    /* Ranges that are bins depend on where rows were made, so no later epoch could go on from them. */
    if (begin->ranges && run->settings->embedded && current_replica(run)->is_whole)
        ranker_open(&run->ranking, &run->joins[run->step.join].ranks, run->plan, &run->limits,
                    target->stores[build_side(run)], &run->sorting, size_min(begin->ranges, MAX_PARTITIONS));
    return true;
}

/* A replicated partition that no other lane has taken. */
static bool claim_replica(run_state *run, size_t *partition)
{
    const replica *copies = current_replica(run);
    while ((*partition = run->next_claim++) < copies->partitions)
        if (copies->parts[*partition].is_replicated)
            return !run->cancelled;
    return false;
}

/* Indexing reads a little past each key, so it must be over before ranks are written there. */
static bool index_and_list(lane *self, size_t partition)
{
    const replica *copies = current_replica(self->run);
    const replica_part *part = &copies->parts[partition];
    return join_index_replica(&self->joins[self->run->step.join], partition) &&
           ranker_list(&self->run->ranking, &self->sort,
                       (span){copies->memory->data + part->records_at, part->size.bytes});
}

static bool share_replicas(lane *self)
{
    run_state *run = self->run;
    replica_holders all =
        holders_of(run, run->step.join, size_clamp(run->limits.transit_bytes / run->members, 32 * KIB, MIB));
    store *loaded = current_exchange(run)->stores[build_side(run)];
    size_t width = job_record_fields(run->plan, run->step.join, build_side(run));
    bool ok = true;
    for (size_t partition;
         ok && !run->cancelled && (partition = run->next_claim++) < all.owners->partitions;) {
        if (home_of(run, partition).owner != run->member)
            continue;
        if (current_replica(run)->parts[partition].is_replicated)
            ok = replica_share(current_replica(run), partition, loaded, all, &self->context.why) &&
                 (!run->ranking.listed || index_and_list(self, partition));
        else if (current_filter(run)->words)
            ok = key_filter_share(current_filter(run), &self->context, partition, loaded, width, all);
    }
    return ok;
}

static void end_sharing(run_state *run, ended_message *ended)
{
    (void)ended;
    if (run->ranking.listed)
        store_seal(run->ranking.listed);
    if (current_replica(run)->is_whole)
        exchange_drop(current_exchange(run), build_side(run));
    else
        store_unseal(current_exchange(run)->stores[build_side(run)]);
}

static bool index_replicas(lane *self)
{
    if (self->run->ranking.listed)
        return ranker_rank(&self->run->ranking, &self->sort);
    for (size_t partition; claim_replica(self->run, &partition);)
        if (!join_index_replica(&self->joins[self->run->step.join], partition))
            return false;
    return true;
}

static void end_indexing(run_state *run, ended_message *ended)
{
    (void)ended;
    ranker_close(&run->ranking);
}

static bool seal_stores(run_state *run, const begin_message *begin)
{
    (void)begin;
    for (int which = 0; which < 2; which++)
        if (current_exchange(run)->stores[which])
            store_seal(current_exchange(run)->stores[which]);
    return true;
}

static bool finish_partition(lane *self, const message *task)
{
    const run_state *run = self->run;
    return reducer_finish_partition(&self->joins[run->step.join], task->task.unit,
                                    current_exchange(run)->stores, home_of(run, task->task.unit).place);
}

static void end_join(run_state *run, ended_message *ended)
{
    exchange_drop(current_exchange(run), SIDE_LEFT);
    exchange_drop(current_exchange(run), SIDE_RIGHT);
    key_filter_free(current_filter(run));
    /* A later epoch may resume with a whole one. */
    if (run->members == 1 || run->plan->output.ordered || !current_replica(run)->is_whole)
        replica_free(current_replica(run));
    if (run->plan->output.ordered && run->step.join + 1 == run->plan->join_count) {
        APPEND(ended->sizes, ended->size_count) = sort_state_kept(&run->sorting);
        ended->keys = run->sorting.keys;
        run->sorting.keys = (sample){0};
    }
}

static bool begin_spreading(run_state *run, const begin_message *begin)
{
    size_t ranges = size_max(begin->ranges, 1);
    if (begin->terms.share_count != run->members)
        return false;
    exchange_open(run_ranges(run), ownership_deal(ranges, run->members, &begin->terms), 1, run->pool,
                  &run->sorting.spilled_bytes);
    sort_state_choose_ranges(&run->sorting, &begin->keys, ranges, run->settings->rows_file);
    return true;
}

static bool spread_rows(lane *self)
{
    for (bool is_over = false; !is_over; lane_rest(self))
        if (!sorter_spread_some(&self->sort, &is_over))
            return false;
    return true;
}

static void end_spreading(run_state *run, ended_message *ended)
{
    (void)ended;
    if (!run->sorting.first_bins) {
        store_free(run->sorting.unsorted);
        run->sorting.unsorted = NULL;
    }
    /* From here on they say where each range goes in the file. */
    uint64_t *places = run->sorting.range_bytes;
    for (size_t range = 0; places && range < run->sorting.range_count; range++)
        places[range] = output_file_claim(run->settings->rows_file, places[range]);
}

static bool sort_range(lane *self, const message *task)
{
    const run_state *run = self->run;
    store *ranges = run_ranges(run)->stores[SIDE_LEFT];
    size_t place = home_of(run, task->task.unit).place;
    self->context.rows_out = store_size(ranges, place).records;
    if (run->sorting.range_bytes)
        emitter_begin_unit(&self->emit, run->sorting.range_bytes[task->task.unit]);
    if (run->sorting.first_bins)
        return sorter_sort_bins(&self->sort, task->task.unit);
    return self->context.muted || sorter_sort_range(&self->sort, ranges, place, run->sorting.rank_scale);
}

/* Any of them may be NULL. */
static const struct {
    bool (*begin)(run_state *run, const begin_message *begin);
    bool (*do_unit)(lane *self, const message *task);
    bool (*share_work)(lane *self);                    /* on every lane, once the phase has no more tasks */
    void (*end)(run_state *run, ended_message *ended); /* once other workers have stored all that was sent */
} steps[PHASE_KIND_COUNT] = {
    [PHASE_LOAD] = {begin_loading, map_chunk, NULL, end_loading},
    [PHASE_SHARE] = {begin_sharing, NULL, share_replicas, end_sharing},
    [PHASE_BUILD] = {NULL, NULL, index_replicas, end_indexing},
    [PHASE_SCAN] = {NULL, map_chunk, NULL, NULL},
    [PHASE_FINISH] = {seal_stores, finish_partition, NULL, end_join},
    [PHASE_SPREAD] = {begin_spreading, NULL, spread_rows, end_spreading},
    [PHASE_SORT] = {seal_stores, sort_range, NULL, NULL},
};

bool phases_begin(run_state *run, const begin_message *begin)
{
    return !steps[run->step.kind].begin || steps[run->step.kind].begin(run, begin);
}

bool phases_accepts(const run_state *run, const message *task)
{
    if (!steps[run->step.kind].do_unit || phase_reads_table(run->step) == (task->kind == MESSAGE_PARTITION))
        return false;
    if (task->kind == MESSAGE_REACH)
        return true;
    if (task->kind == MESSAGE_PARTITION)
        return task->task.unit < current_exchange(run)->owners.partitions &&
               home_of(run, task->task.unit).owner == run->member;
    const table_format *table = &run->plan->tables[current_input(run).table].format;
    if (task->kind == MESSAGE_SURVEY)
        return format_file_is_sound(table, &task->survey.file);
    chunk rows = chunk_in(task);
    return mapper_accepts(table, &rows);
}

static bool answer_reach(lane *self, const reach_message *question)
{
    reach_message answer = {question->table, .can_read = true};
    for (size_t i = 0; answer.can_read && i < question->file_count && !self->run->cancelled; i++) {
        const stored_file *file = &question->files[i];
        /* Trying an object takes a round trip, and all who can reach its server see the same. */
        answer.can_read = i && stored_file_is_object(file) ? data_urls_allow(&self->run->settings->files.urls,
                                                                             (const char *)file->path.data)
                                                           : mapper_can_read(&self->map, file);
    }
    return outbox_send(self->run->box, TO_MASTER, (message){.kind = MESSAGE_REACHED, .reach = answer});
}

static bool answer_survey(lane *self, const survey_message *question)
{
    message answer = {.kind = MESSAGE_SURVEYED, .survey.range = question->range};
    return mapper_survey(&self->map, current_input(self->run), &question->file, &answer.survey.range) &&
           outbox_send(self->run->box, TO_MASTER, answer);
}

bool phases_do_task(lane *self, const message *task)
{
    if (task->kind == MESSAGE_REACH)
        return answer_reach(self, &task->reach);
    if (task->kind == MESSAGE_SURVEY)
        return answer_survey(self, &task->survey);
    stage_context *context = &self->context;
    context->unit = task->task.unit;
    context->muted = task->task.muted;
    context->rows_mapped = context->rows_out = 0;
    emitter_begin_unit(&self->emit, NO_OFFSET);
    unit_receipt receipt = {0};
    if (emitter_end_unit(&self->emit, steps[self->run->step.kind].do_unit(self, task), &receipt))
        return outbox_send(self->run->box, TO_MASTER,
                           (message){.kind = MESSAGE_DONE,
                                     .done = {context->unit, context->rows_mapped, context->rows_out, receipt,
                                              totals_take_unit(self)}});
    bytes_free(&receipt.part_name);
    return false;
}

bool phases_end_lane(lane *self)
{
    const run_state *run = self->run;
    mapper_free(&self->map);
    self->context.unit = NO_UNIT; /* what the emitter still holds is of several */
    return (!steps[run->step.kind].share_work || steps[run->step.kind].share_work(self)) &&
           (run->phases_begun < phase_count(run->plan) || emitter_close(&self->emit)) && lane_flush(self);
}

bool phases_end_run(run_state *run, ended_message *ended)
{
    size_t next = run_join_finished_next(run);
    if (run->step.kind == PHASE_LOAD &&
        !range_router_send_census(&run->joins[run->step.join],
                                  holders_of(run, run->step.join, run->limits.batch_bytes)))
        return false;
    if ((next < run->plan->join_count &&
         !replica_send_marks(&run->joins[next].copies, holders_of(run, next, run->limits.batch_bytes))) ||
        !outbox_wait_stored(run->box))
        return false;
    if (steps[run->step.kind].end)
        steps[run->step.kind].end(run, ended);
    return true;
}
