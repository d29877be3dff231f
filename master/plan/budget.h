/* How the master divides its memory, and the sizes that follow from that and from the workers' grants. */
#pragma once

#include "master/input/epoch_input.h"
#include "master/plan/placement.h"

/* What the master keeps for itself, and what it leaves to the embedded worker. */
size_t budget_master_bytes(const resources *means);
/* For objects on their way in, and out. Both are 0 unless the job names some. */
size_t budget_fetch_bytes(const resources *means, const job_spec *spec);
size_t budget_upload_bytes(const resources *means, const job_spec *spec);
size_t budget_decompressor_bytes(const resources *means);
size_t budget_embedded_bytes(const resources *means, const job_spec *spec, table *const *tables);
/* Refuses the first `count` tables if their column names alone would break the memory limit. */
bool budget_check_names(const resources *means, table *const *tables, size_t count, failure *why);
/* What the tables' headers and lists of files may take together, and what the headers do. */
size_t budget_description_bytes(const resources *means);
size_t budget_names_bytes(table *const *tables, size_t count);
/* What to ask of each worker. */
uint64_t budget_wanted_bytes(const resources *means, const job_spec *spec, table *const *tables,
                             unsigned most_threads);

static inline unsigned budget_max_tasks(unsigned lanes)
{
    /* Enough that a lane finds its next task waiting, though the master is slow to hear of the last. */
    return 3 * lanes + 1;
}

/* Fills in the job's `frame_bytes` and `window_bytes`. */
void budget_size_output(const resources *means, capacity room, job *plan);
/* Whether the embedded worker's lanes should copy their rows into a mapping of the output file. */
bool budget_maps_output(const resources *means);
size_t budget_hold_bytes(const resources *means);
/* The bytes that may be on their way to one worker, or from it. */
size_t budget_window_bytes(const resources *means, capacity room);
input_settings budget_input(const resources *means, const placement *where, const table *input,
                            bool is_scanned, bool workers_read, int bell);
