#include "proto/plan/grant.h"

#include "format/columnar.h"

size_t grant_row_limit_bytes(size_t memory_bytes)
{
    return size_min(MAX_ROW_BYTES, memory_bytes / 16);
}

size_t grant_least_bytes(size_t memory_bytes)
{
    return size_max(SMALLEST_GRANT_BYTES, 8 * grant_row_limit_bytes(memory_bytes));
}

/* One lane at a time may hold a very long row, in about six buffers at once. A small grant cannot spare that
 * much, so up to 12 MiB of it comes out of the 32 MiB by which a process may pass --memory. */
static size_t long_row_bytes(size_t granted_bytes, size_t row_limit_bytes)
{
    size_t wanted = 6 * row_limit_bytes, borrowed = size_min(wanted / 2, 12 * MIB);
    return size_min(size_max(wanted - borrowed, size_min(wanted, granted_bytes / 8 * 3)),
                    granted_bytes / 3 * 2);
}

grant grant_divide(size_t granted_bytes, unsigned threads, const job *plan)
{
    size_t rest = granted_bytes - long_row_bytes(granted_bytes, plan->row_limit_bytes),
           joins = plan->join_count;
    size_t eighth = rest / 8;
    size_t lanes = size_clamp(eighth / (384 * KIB + joins * 128 * KIB), 1, threads);
    size_t batch_bytes = size_clamp(eighth / lanes / 4, 64 * KIB, 512 * KIB);
    size_t shuffle_bytes = size_clamp(eighth / lanes / 16, batch_bytes, 4 * MIB);
    size_t transit_bytes = size_min(eighth / 4, lanes * 8 * MIB);
    size_t sample_bytes = size_min(eighth / 2, joins * 8 * MIB);
    size_t left = rest - lanes * (batch_bytes * 4 + (shuffle_bytes - batch_bytes) * 3 / 2) -
                  transit_bytes * 4 - sample_bytes;
    size_t fetch_bytes = plan->fetches_objects ? size_min(left / 4, lanes * 192 * MIB) : 0;
    bool uploads = plan->parts_folder.size && path_is_url((const char *)plan->parts_folder.data);
    size_t upload_bytes = uploads ? size_min(left / 6 / lanes, 32 * MIB) : 0;
    left -= fetch_bytes + lanes * upload_bytes;
    /* A row group may be as long as two rows, so that the master has room for it too. */
    size_t gather_bytes = format_is_columnar(plan->output.format.kind)
                              ? size_min(left / 3 / lanes, 8 * (size_t)plan->row_limit_bytes)
                              : 0;
    left -= lanes * gather_bytes;
    return (grant){
        .gather_bytes = gather_bytes,
        .lanes = (unsigned)lanes,
        .shuffle_bytes = shuffle_bytes,
        .batch_bytes = batch_bytes,
        .table_bytes = size_min(left / 4 / lanes, GRANT_MAX_TABLE_BYTES),
        .replica_bytes = left / 8 * 3,
        .store_bytes = left / 8 * 3,
        .transit_bytes = transit_bytes,
        .sample_bytes = sample_bytes,
        .fetch_bytes = fetch_bytes,
        .upload_bytes = upload_bytes,
    };
}

grant grant_smaller(grant a, grant b)
{
    return (grant){
        .lanes = (unsigned)size_min(a.lanes, b.lanes),
        .shuffle_bytes = size_min(a.shuffle_bytes, b.shuffle_bytes),
        .batch_bytes = size_min(a.batch_bytes, b.batch_bytes),
        .table_bytes = size_min(a.table_bytes, b.table_bytes),
        .replica_bytes = size_min(a.replica_bytes, b.replica_bytes),
        .store_bytes = size_min(a.store_bytes, b.store_bytes),
        .transit_bytes = size_min(a.transit_bytes, b.transit_bytes),
        .gather_bytes = size_min(a.gather_bytes, b.gather_bytes),
        .sample_bytes = size_min(a.sample_bytes, b.sample_bytes),
        .fetch_bytes = size_min(a.fetch_bytes, b.fetch_bytes),
        .upload_bytes = size_min(a.upload_bytes, b.upload_bytes),
    };
}
