/* The master's own memory goes in quarters: two chunkers, chunks on their way, output on its way, and held
 * units. */
#include "master/plan/budget.h"

#include "master/input/table_files.h"
#include "storage/local/output_file.h"

#include <math.h>

#define USUAL_CHUNK_BYTES MIB
#define WORTHWHILE_CHUNK_BYTES (120 * KIB) /* passing on a shorter one costs as much as joining it */
#define WORTHWHILE_REQUEST_BYTES (4 * MIB) /* for a shorter range of an object, the round trips cost more */
#define SMALL_CHUNK_BYTES (32 * KIB)
#define MOST_OUTPUT_OF_A_CHUNK_BYTES (32 * MIB)
/* Each range that is written to shared storage is a file, so those are long. */
#define SHARED_RANGE_BYTES (64 * MIB)
/* The master holds the output of any other until it is whole. */
#define WORKERS_RANGE_BYTES (8 * MIB)
/* One lane reads all of a compressed file. Where this much is most of a table, the master is quicker to
 * spread it. */
#define LONG_PACKED_BYTES (64 * MIB)
#define EMBEDDED_RANGE_BYTES (4 * MIB)
/* A chunk runs on to the end of its last row, and should still fit its buffer. */
#define OVERRUN_BYTES (8 * KIB)
/* Of the 32 MiB that the process may take beyond --memory. */
#define UNBUDGETED_NAMES_BYTES (10 * MIB)
enum { COLUMN_BYTES = 256, MOST_FILE_BYTES = 1024 };
/* Writing is about a fifth of a plain join's work, so fewer threads than this seldom wait for each other. */
enum { THREADS_TO_MAP_OUTPUT = 6 };

size_t budget_master_bytes(const resources *means)
{
    size_t memory = means->memory_bytes;
    return means->has_workers ? memory / 2 : size_min(memory / 8, means->threads * (64 * MIB));
}

size_t budget_fetch_bytes(const resources *means, const job_spec *spec)
{
    for (size_t i = 0; i < spec->path_count; i++)
        if (path_is_url(spec->paths[i]))
            return size_min(means->memory_bytes / 8, (means->threads + 2) * (64 * MIB));
    return 0;
}

size_t budget_upload_bytes(const resources *means, const job_spec *spec)
{
    return spec->output.path && path_is_url(spec->output.path) ? size_min(means->memory_bytes / 8, 128 * MIB)
                                                               : 0;
}

size_t budget_decompressor_bytes(const resources *means)
{
    /* zstd's ordinary levels have windows of up to 8 MiB, and --long has 128 MiB. */
    return size_clamp(means->memory_bytes / 8, 8 * MIB, 2048 * MIB);
}

size_t budget_description_bytes(const resources *means)
{
    return means->memory_bytes / 4 + UNBUDGETED_NAMES_BYTES;
}

/* Planning takes up to three times as much, for a moment. */
size_t budget_names_bytes(table *const *tables, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t column = 0; column < tables[i]->columns; column++)
            size += COLUMN_BYTES + (tables[i]->names ? 4 * tables[i]->names[column].size : 0);
    return size;
}

bool budget_check_names(const resources *means, table *const *tables, size_t count, failure *why)
{
    size_t size = budget_names_bytes(tables, count);
    return size <= budget_description_bytes(means) ||
           fail(why, STATUS_SYSTEM,
                "%s: the tables have too many columns for this --memory; it needs to be over %zuM",
                show_path(tables[count - 1]->name).text, (size - UNBUDGETED_NAMES_BYTES) * 4 / MIB);
}

size_t budget_embedded_bytes(const resources *means, const job_spec *spec, table *const *tables)
{
    size_t streams = 0, memory = means->memory_bytes;
    size_t described_bytes = budget_names_bytes(tables, spec->table_count);
    for (size_t i = 0; i < spec->table_count; i++) {
        streams += tables[i]->may_be_packed;
        described_bytes += tables[i]->file_count * MOST_FILE_BYTES;
    }
    size_t kept = budget_master_bytes(means) + budget_fetch_bytes(means, spec) +
                  budget_upload_bytes(means, spec) + size_min(streams, 2) * (memory / 8) +
                  size_min(described_bytes, memory / 4);
    return size_max(memory - size_min(kept, memory), SMALLEST_GRANT_BYTES);
}

uint64_t budget_wanted_bytes(const resources *means, const job_spec *spec, table *const *tables,
                             unsigned most_threads)
{
    /* Small jobs ask for little, so that many can run at once. */
    uint64_t wanted = 8 * MAX_ROW_BYTES + (uint64_t)most_threads * 32 * MIB;
    for (size_t i = 0; i < spec->table_count; i++) {
        if (!tables[i]->is_sized || !means->has_workers || spec->output.order != ORDER_ANY)
            return UINT64_MAX;
        wanted += 16 * tables[i]->estimated_bytes;
    }
    return wanted;
}

void budget_size_output(const resources *means, capacity room, job *plan)
{
    size_t window = budget_window_bytes(means, room);
    plan->window_bytes =
        (uint32_t)size_clamp(window, 32 * KIB, size_min(room.smallest.lanes * (4 * MIB), 1024 * MIB));
    plan->frame_bytes = (uint32_t)size_clamp(plan->window_bytes / (2 * room.smallest.lanes), 32 * KIB, MIB);
}

bool budget_maps_output(const resources *means)
{
    unsigned threads = means->threads;
    /* Rows then need neither a window nor holding, and one of those quarters is left to the side files. */
    return threads >= THREADS_TO_MAP_OUTPUT &&
           threads * OUTPUT_FILE_MAPPED_BYTES <= budget_master_bytes(means) / 4;
}

size_t budget_hold_bytes(const resources *means)
{
    return budget_master_bytes(means) / 4;
}

size_t budget_window_bytes(const resources *means, capacity room)
{
    return size_min(budget_master_bytes(means) / 4 / room.workers, room.smallest.transit_bytes);
}

input_settings budget_input(const resources *means, const placement *where, const table *input,
                            bool is_scanned, bool workers_read, int bell)
{
    /* Every lane should get several chunks, and no chunk should make a great deal of output. */
    size_t share = size_max(input->estimated_bytes / where->room.lanes, SMALL_CHUNK_BYTES);
    size_t most = input->is_sized ? size_max(share / 8, size_min(share, WORTHWHILE_CHUNK_BYTES)) : SIZE_MAX;
    bool is_distant = path_is_url(input->name);
    if (is_distant && means->has_workers && workers_read)
        most = size_max(most, WORTHWHILE_REQUEST_BYTES);
    if (is_scanned && where->fan_out > 1)
        most = size_min(most, (size_t)fmax(1, (double)MOST_OUTPUT_OF_A_CHUNK_BYTES / where->fan_out));
    size_t affordable =
        budget_window_bytes(means, where->room) / budget_max_tasks(where->room.smallest.lanes);
    size_t chunk_bytes =
        buffer_fit(size_clamp(affordable, SMALL_CHUNK_BYTES, USUAL_CHUNK_BYTES)) - OVERRUN_BYTES;
    bool is_embedded = !means->has_workers;
    size_t range_bytes = is_embedded             ? EMBEDDED_RANGE_BYTES
                         : means->shared_storage ? SHARED_RANGE_BYTES
                                                 : WORKERS_RANGE_BYTES;
    /* A worker keeps each range of an object from its survey on, and a lane has about six at a time. */
    if (is_distant && !is_embedded)
        range_bytes = size_min(
            size_max(where->room.smallest.fetch_bytes / where->room.smallest.lanes, GRANT_LEAST_FETCH_BYTES) /
                6,
            range_bytes);
    size_t chunker_bytes = budget_master_bytes(means) / 8;
    if (means->chunk_bytes) {
        chunk_bytes = size_min(size_min(chunker_bytes, where->room.smallest.transit_bytes), MAX_ROW_BYTES);
        range_bytes = most = means->chunk_bytes;
    }
    uint64_t ranges_from_bytes = workers_read ? 0 : UINT64_MAX;
    uint64_t packed_bytes =
        means->shared_storage
            ? UINT64_MAX
            : size_max(LONG_PACKED_BYTES, 2 * input->files->stored_bytes / where->room.lanes);
    /* An object's text is best fetched as one stream, which needs no surveys. */
    uint64_t embedded_from_bytes = is_distant ? ONLY_PARQUET_AS_RANGES : 2 * EMBEDDED_RANGE_BYTES;
    return (input_settings){
        .chunker = {.chunk_bytes = size_min(chunk_bytes, most),
                    .memory_bytes = size_min(chunker_bytes, means->threads * (8 * MIB)),
                    .threads = means->threads,
                    .ranges_from_bytes = is_embedded ? embedded_from_bytes : ranges_from_bytes,
                    .packed_up_to_bytes = workers_read ? packed_bytes : 0,
                    .packed_window_bytes = where->room.smallest.table_bytes,
                    .bell = bell},
        .range_bytes = size_min(range_bytes, most),
    };
}
