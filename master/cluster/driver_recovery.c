/* Which units a later epoch need not run again, and what becomes of their counts.
 *
 * The last join's partitions and the sorted ranges feed nothing else. If every join is a broadcast, a chunk
 * feeds only the marks on its worker's replicas, which that worker takes along into the next epoch. */
#include "master/cluster/driver_state.h"

#include "master/input/table_files.h"
#include "storage/local/file.h"

bool driver_is_resumable(const driver *self)
{
    bool is_resumable = driver_phase(self).kind == PHASE_SCAN && !self->plan->output.ordered;
    for (size_t i = 0; i < self->plan->join_count; i++)
        is_resumable &= self->where.joins[i].is_broadcast;
    return is_resumable;
}

/* A replicated partition's unit is only its tail, and its records are needed again to probe with. */
static bool feeds_nothing(const driver *self, uint64_t unit)
{
    phase step = driver_phase(self);
    return step.kind == PHASE_FINISH && step.join + 1 == self->plan->join_count &&
           !self->plan->output.ordered && unit < self->plan->joins[step.join].partitions &&
           !self->where.joins[step.join].replicated.data[unit];
}

void driver_note_commit(driver *self, uint64_t unit)
{
    bytes *finished = driver_phase(self).kind == PHASE_SORT ? &self->finished_ranges
                      : feeds_nothing(self, unit)           ? &self->finished_partitions
                                                            : NULL;
    if (!finished)
        return;
    while (finished->size <= unit)
        bytes_append(finished, (span){(const uint8_t *)"", 1});
    finished->data[unit] = true;
}

bool driver_counts_fit(const driver *self, const tally *counts)
{
    return counts->table_count == self->plan->table_count && counts->join_count == self->plan->join_count;
}

void driver_count_unit(driver *self, size_t worker, const done_message *done)
{
    keeping how_long = driver_phase(self).kind == PHASE_LOAD ? KEPT_WITH_REPLICAS
                       : self->view->holds_chunks            ? KEPT_WITH_WORKER
                       : feeds_nothing(self, done->unit)     ? KEPT_FOR_GOOD
                                                             : KEEPING_COUNT;
    bool has_counts = driver_counts_fit(self, &done->counts);
    if (has_counts && how_long != KEEPING_COUNT) {
        ledger_add(&self->kept, worker, how_long, &done->counts, done->rows_mapped);
        return;
    }
    self->result->workers[worker].rows_mapped += done->rows_mapped;
    if (has_counts)
        tally_add(&self->result->counts, &done->counts);
}

bool driver_check_loaded_files(const driver *self, failure *why)
{
    for (size_t i = 0; i < self->view->first_phase; i++) {
        phase step = phase_at(self->plan, i);
        const listing *list = &self->request->tables[phase_table(self->plan, step)]->files->list;
        for (size_t file = 0; phase_reads_table(step) && file < list->count; file++) {
            const listed_file *listed = &list->files[file];
            struct stat now;
            if (listed->is_regular && stat(listed->path, &now) == 0 &&
                !file_is_unchanged(&now, listed->size, listed->modified_ns))
                return fail_file_changed(listed->path, why);
        }
    }
    return true;
}
