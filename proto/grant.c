#include "proto/grant.h"

grant grant_divide(size_t granted_bytes, unsigned threads, size_t joins)
{
    /* One lane at a time may hold a very long row, in about six buffers at once. */
    size_t rest = granted_bytes - size_min(granted_bytes / 16, MAX_ROW_BYTES) * 6;
    size_t eighth = rest / 8;
    size_t lanes = size_clamp(eighth / (384 * KIB + joins * 128 * KIB), 1, threads);
    size_t batch_bytes = size_clamp(eighth / lanes / 4, 64 * KIB, 512 * KIB);
    size_t transit_bytes = size_min(eighth / 4, lanes * 8 * MIB);
    size_t sample_bytes = size_min(eighth / 2, joins * 8 * MIB);
    size_t left = rest - lanes * batch_bytes * 4 - transit_bytes * 4 - sample_bytes;
    return (grant){
        .lanes = (unsigned)lanes,
        .batch_bytes = batch_bytes,
        .table_bytes = size_min(left / 4 / lanes, GRANT_MAX_TABLE_BYTES),
        .replica_bytes = left / 8 * 3,
        .store_bytes = left / 8 * 3,
        .transit_bytes = transit_bytes,
        .sample_bytes = sample_bytes,
    };
}

grant grant_smaller(grant a, grant b)
{
    return (grant){(unsigned)size_min(a.lanes, b.lanes),    size_min(a.batch_bytes, b.batch_bytes),
                   size_min(a.table_bytes, b.table_bytes),  size_min(a.replica_bytes, b.replica_bytes),
                   size_min(a.store_bytes, b.store_bytes),  size_min(a.transit_bytes, b.transit_bytes),
                   size_min(a.sample_bytes, b.sample_bytes)};
}
