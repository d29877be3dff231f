/* The partitions of one join's build side that every worker holds: all of them in a broadcast, else the hot
 * ones. Each has the same bytes and the same index on every worker. */
#pragma once

#include "worker/join/table/hash_table.h"
#include "worker/match/range_map.h"
#include "worker/stage/outbox.h"
#include "worker/store/store.h"

typedef struct {
    bool is_replicated;
    part_size size;
    size_t records_at, buckets_at;
} replica_part;

typedef struct {
    size_t partitions;
    bool is_whole, is_empty;
    uint64_t cost;
    replica_part *parts;
    hash_table *tables;
    buffer *memory;
    range_map *ranges; /* of all the partitions, if they are ranges and there are several */
} replica;

/* False if it would cost more than `room_bytes`. */
bool replica_lay_out(replica *copies, const join_plan *join, const part_size *sizes, span replicated,
                     uint64_t room_bytes);
void replica_free(replica *copies);

/* The workers that hold the replica. */
typedef struct {
    outbox *box;
    size_t member, members;
    const ownership *owners;
    size_t payload_bytes; /* the most to send at a time */
} replica_holders;

/* Sends the others what they hold of a partition: its records, or its filter. */
bool replica_send_to_all(replica_holders all, size_t partition, span whole);
/* Copies a replicated partition that this worker owns from its store into every worker's replica. */
bool replica_share(const replica *copies, size_t partition, store *loaded, replica_holders all, failure *why);
/* Tells each partition's owner which of its keys were matched here. */
bool replica_send_marks(const replica *copies, replica_holders all);

/* Both take what another worker sent, and return false if it is out of range. */
bool replica_put_records(const replica *copies, uint64_t partition, uint64_t start, span records);
bool replica_put_marks(const replica *copies, uint64_t partition, uint64_t start, span marks);
