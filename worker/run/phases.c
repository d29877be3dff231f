#include "worker/run/phases.h"

#include "worker/join/reducer.h"
#include "worker/map/mapper.h"
#include "worker/map/survey.h"
#include "worker/run/lane.h"
#include "worker/sort/sorter.h"

#include <stdlib.h>

enum { SORT_SAMPLE_HALVINGS = 5 }; /* so that a small job does not sort its keys twice */
enum { SMALL_TABLE_ROWS = 10000, LARGE_TABLE_SAMPLE_BYTES = 256 * 1024 };

static void prepare_null_words(job_run *run)
{
    for (size_t i = 0; i < NULL_WORD_COUNT; i++) {
        uint8_t scratch[4 * SLACK_BYTES];
        bytes word = bytes_copy(span_of(null_words[i]));
        run->null_word_keys[i] =
            bytes_copy(key_part(&run->plan->keys, &(null_spellings){0}, bytes_span(&word), scratch));
        run->null_word_hashes[i] = key_hash(bytes_span(&run->null_word_keys[i]), run->plan->seed);
        bytes_free(&word);
    }
}

void phases_prepare(job_run *run)
{
    const job *plan = run->plan;
    run->stores = depot_new(run->limits.store_bytes, run->settings->temp_dir);
    run->joins = allocate(plan->join_count, sizeof *run->joins);
    for (size_t i = 0; i < plan->join_count; i++) {
        run_join *join = &run->joins[i];
        row_writer_init(&join->pair, &plan->joins[i].pair);
        for (int which = 0; which < 2; which++) {
            row_writer_init(&join->matched[which], &plan->joins[i].matched[which]);
            row_writer_init(&join->unmatched[which], &plan->joins[i].unmatched[which]);
            join->sides[which] = store_new(
                run->stores, partition_places(plan->joins[i].partitions, run->members), &join->spilled_bytes);
        }
    }
    run->unsorted = store_new(run->stores, 1, &run->sort_spilled_bytes);
    tally_init(&run->counts, plan->table_count, run->limits.sample_bytes / 4 * 3);
    run->sort_keys = (sample){.max_count = size_max(SORT_SAMPLE_KEYS / run->members, 256),
                              .halvings = SORT_SAMPLE_HALVINGS,
                              .max_bytes = run->limits.sample_bytes / 4};
    prepare_null_words(run);
    uint8_t quote = plan->output.format.quote;
    bytes_append(&run->empty_row, (span){(uint8_t[]){quote, quote}, 2});
    bytes_append(&run->empty_row, span_of(plan->output.crlf ? "\r\n" : "\n"));
}

static void drop_store(store **records)
{
    store_free(*records);
    *records = NULL;
}

static void drop_records(run_join *join)
{
    drop_store(&join->sides[SIDE_LEFT]);
    drop_store(&join->sides[SIDE_RIGHT]);
    replica_free(&join->copies);
}

void phases_free(job_run *run)
{
    for (run_join *join = run->joins; join < run->joins + run->plan->join_count; join++) {
        drop_records(join);
        row_writer_free(&join->pair);
        for (int which = 0; which < 2; which++) {
            row_writer_free(&join->matched[which]);
            row_writer_free(&join->unmatched[which]);
        }
    }
    store_free(run->unsorted);
    store_free(run->ranges);
    depot_free(run->stores);
    splitters_free(run->bounds);
    tally_free(&run->counts);
    sample_free(&run->sort_keys);
    for (size_t i = 0; i < NULL_WORD_COUNT; i++)
        bytes_free(&run->null_word_keys[i]);
    bytes_free(&run->empty_row);
    free(run->range_places);
    free(run->loaded);
    free(run->joins);
}

static bool begin_sharing(job_run *run, const message *begin)
{
    const join_plan *plan = &run->plan->joins[run->step.join];
    run_join *join = &run->joins[run->step.join];
    uint64_t room = run->limits.replica_bytes;
    for (size_t i = 0; i < run->step.join; i++)
        room -= run->joins[i].copies.cost;
    store_seal(join->sides[plan->build]);
    return begin->size_count == plan->partitions && begin->replicated.size == plan->partitions &&
           replica_lay_out(&join->copies, begin->sizes, bytes_span(&begin->replicated), room);
}

bool phases_begin(job_run *run, const message *begin)
{
    run_join *join = &run->joins[run->step.join];
    switch (run->step.kind) {
    case PHASE_LOAD:
        run->loaded = allocate(run->plan->joins[run->step.join].partitions, sizeof *run->loaded);
        return true;
    case PHASE_SHARE:
        return begin_sharing(run, begin);
    case PHASE_FINISH:
        for (int which = 0; which < 2; which++)
            if (join->sides[which])
                store_seal(join->sides[which]);
        return true;
    case PHASE_SPREAD:
        store_seal(run->unsorted);
        run->range_count = size_max(begin->ranges, 1);
        run->range_places = allocate(run->range_count, sizeof *run->range_places);
        run->bounds = splitters_from_sample(&begin->keys, run->range_count);
        run->ranges = store_new(run->stores, partition_places(run->range_count, run->members),
                                &run->sort_spilled_bytes);
        return true;
    case PHASE_SORT:
        store_seal(run->ranges);
        for (size_t range = 0; run->settings->rows_file && range < run->range_count; range++)
            run->range_places[range] = output_file_claim(run->settings->rows_file, run->range_places[range]);
        return true;
    default:
        return true;
    }
}

bool phases_accepts(const job_run *run, const message *task)
{
    if (task->kind == MESSAGE_PARTITION) {
        size_t partitions = run->step.kind == PHASE_FINISH ? run->plan->joins[run->step.join].partitions
                            : run->step.kind == PHASE_SORT ? run->range_count
                                                           : 0;
        return task->unit < partitions && partition_owner(task->unit, run->members) == run->member;
    }
    if (!phase_reads_table(run->step))
        return false;
    return mapper_accepts(&run->plan->tables[phase_table(run->plan, run->step)], task);
}

static bool do_unit(lane *self, const message *task)
{
    if (task->kind == MESSAGE_CHUNK)
        return mapper_read_chunk(self, task);
    return self->run->step.kind == PHASE_FINISH ? reducer_finish_partition(self, task->unit)
                                                : sorter_sort_range(self, task->unit);
}

bool phases_do_task(lane *self, const message *task)
{
    if (task->kind == MESSAGE_SURVEY)
        return survey_range(self, task);
    outlet_begin(self, task->unit, task->muted);
    return do_unit(self, task) && outlet_finish(self);
}

/* The store that takes this batch in this phase, if any does. */
static store *store_for(const job_run *run, const message *batch)
{
    phase step = run->step;
    if (batch->join == run->plan->join_count)
        return step.kind == PHASE_SPREAD ? run->ranges : NULL;
    if (batch->join > run->plan->join_count)
        return NULL;
    bool expected = batch->which == run->plan->joins[batch->join].build
                        ? step.kind == PHASE_LOAD && step.join == batch->join
                        : step.kind == PHASE_SCAN || (step.kind == PHASE_FINISH && step.join < batch->join);
    return expected ? run->joins[batch->join].sides[batch->which] : NULL;
}

/* The join whose probing ends with this phase, or join_count. */
static size_t join_finished_next(const job_run *run)
{
    if (run->step.kind == PHASE_SCAN)
        return 0;
    return run->step.kind == PHASE_FINISH ? run->step.join + 1 : run->plan->join_count;
}

bool phases_receive(job_run *run, const message *arrival, failure *why)
{
    span payload = buffer_span(arrival->payload);
    if (arrival->kind == MESSAGE_REPLICA)
        return (run->step.kind == PHASE_SHARE &&
                replica_put_records(&run->joins[run->step.join].copies, arrival->unit, arrival->start,
                                    payload)) ||
               fail_damaged(why);
    if (arrival->kind == MESSAGE_MARKS) {
        size_t join = join_finished_next(run);
        return (join < run->plan->join_count &&
                replica_put_marks(&run->joins[join].copies, arrival->unit, arrival->start, payload)) ||
               fail_damaged(why);
    }
    store *records = store_for(run, arrival);
    if (!records || !batch_is_sound(payload, store_parts(records)))
        return fail_damaged(why);
    /* ZeroMQ's own memory is not kept: it would be fresh pages for every batch, and outside the budget. */
    stored_batch batch = store_reserve(records, payload.size);
    memcpy(batch.data, payload.data, payload.size);
    store_count_batch(records, batch.data);
    return store_add(records, batch, why);
}

static bool do_shared_work(lane *self)
{
    switch (self->run->step.kind) {
    case PHASE_SHARE:
        return replica_share(self);
    case PHASE_BUILD:
        return replica_build(self);
    case PHASE_SPREAD:
        return sorter_spread(self);
    default:
        return true;
    }
}

bool phases_end_lane(lane *self)
{
    bool is_last = self->run->phases_begun == phase_count(self->run->plan);
    bool ok = do_shared_work(self) && (!is_last || outlet_close_part(self));
    for (size_t i = 0; ok && i <= self->run->plan->join_count; i++)
        ok = router_close(self, &self->stages[i].route);
    return ok;
}

/* Small tables are sampled whole. Of a large one the master needs only a share from each worker. */
static void shrink_samples(join_tally *counts, size_t members)
{
    bool is_large[2];
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++)
        is_large[which] = counts->matched[which] + counts->unmatched[which] > SMALL_TABLE_ROWS;
    sample *samples[] = {is_large[SIDE_LEFT] ? &counts->unmatched_keys[SIDE_LEFT] : NULL,
                         is_large[SIDE_RIGHT] ? &counts->unmatched_keys[SIDE_RIGHT] : NULL,
                         is_large[SIDE_LEFT] && is_large[SIDE_RIGHT] ? &counts->matched_keys : NULL};
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        if (samples[i])
            sample_shrink(samples[i], samples[i]->max_count / members, LARGE_TABLE_SAMPLE_BYTES / members);
}

static void add_up_counts(job_run *run, tally *total)
{
    *total = run->counts;
    run->counts = (tally){0};
    for (size_t i = 0; i < run->limits.lanes; i++)
        tally_add(total, &run->lanes[i].counts);
    for (size_t i = 0; i < total->join_count; i++) {
        total->joins[i].spilled_bytes = run->joins[i].spilled_bytes;
        shrink_samples(&total->joins[i], run->members);
    }
    total->sort_spilled_bytes = run->sort_spilled_bytes;
}

static void release_phase(job_run *run)
{
    run_join *join = &run->joins[run->step.join];
    store **built = &join->sides[run->plan->joins[run->step.join].build];
    if (run->step.kind == PHASE_SHARE && join->copies.is_whole)
        drop_store(built);
    else if (run->step.kind == PHASE_SHARE)
        store_unseal(*built);
    else if (run->step.kind == PHASE_FINISH)
        drop_records(join);
    else if (run->step.kind == PHASE_SPREAD)
        drop_store(&run->unsorted);
}

bool phases_end_run(job_run *run, message *ended)
{
    size_t next_join = join_finished_next(run);
    if ((next_join < run->plan->join_count && !replica_send_marks(run, next_join)) ||
        !post_wait_stored(run->office))
        return false;
    release_phase(run);
    if (run->phases_begun == phase_count(run->plan)) {
        add_up_counts(run, &ended->counts);
    } else if (run->step.kind == PHASE_LOAD) {
        ended->sizes = run->loaded;
        ended->size_count = run->plan->joins[run->step.join].partitions;
        run->loaded = NULL;
    } else if (phase_at(run->plan, run->phases_begun).kind == PHASE_SPREAD) {
        APPEND(ended->sizes, ended->size_count) = store_size(run->unsorted, 0);
        ended->keys = run->sort_keys;
        run->sort_keys = (sample){0};
    }
    return true;
}
