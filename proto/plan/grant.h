/* How a worker divides the memory that it grants to one job. The master plans by the same rule. */
#pragma once

#include "proto/plan/job.h"
#include "proto/plan/partition.h"

#define SMALLEST_GRANT_BYTES (16 * MIB)
#define GRANT_LEAST_FETCH_BYTES (32 * MIB) /* for each lane; on disk if `fetch_bytes` is less */

typedef struct {
    unsigned lanes;       /* threads that work on the job */
    size_t shuffle_bytes; /* what a lane may gather for all owners together */
    size_t batch_bytes;   /* of each of a lane's few working buffers */
    size_t table_bytes;   /* for each lane: the partition that it joins or sorts, with its index */
    size_t replica_bytes; /* for all replicated partitions, with their indexes */
    size_t store_bytes;   /* for records that wait for a later phase; the rest spill */
    size_t transit_bytes; /* for each of: chunks in, batches in, batches out, output out */
    size_t sample_bytes;
    size_t fetch_bytes;  /* for objects that are fetched ahead */
    size_t upload_bytes; /* for each lane: parts on their way to a bucket */
    size_t gather_bytes; /* for each lane: the rows of an output that stores columns */
} grant;

/* Both for a process with this --memory. The least grant can hold its longest row, however busy it is. */
size_t grant_row_limit_bytes(size_t memory_bytes);
size_t grant_least_bytes(size_t memory_bytes);

/* The job has its row limit. */
grant grant_divide(size_t granted_bytes, unsigned threads, const job *plan);
grant grant_smaller(grant a, grant b); /* member by member */

/* The memory that it takes to join or sort this much. */
static inline uint64_t grant_cost(part_size size)
{
    return size.bytes + 32 * size.records;
}

static inline uint64_t grant_join_cost(const join_plan *join, part_size size)
{
    return grant_cost(size) + size.records * conditions_record_cost(&join->conditions);
}

/* Offsets in one partition's index have 30 bits, and one long record may come on top of this. */
#define GRANT_MAX_TABLE_BYTES (940 * MIB)
