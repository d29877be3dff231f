/* Who owns a partition, and how large it is. */
#pragma once

#include "common/base/bytes.h"

/* How much of a batch or a store belongs to one partition. */
typedef struct {
    uint64_t bytes, records;
} part_size;

static inline void part_size_add(part_size *sum, part_size more)
{
    sum->bytes += more.bytes;
    sum->records += more.records;
}

/* All that decides who owns what. The master sends it, and each worker deals the same hands from it. */
typedef struct {
    uint32_t *shares; /* by member, in proportion to its pace */
    size_t share_count;
    bytes finished; /* a flag for each partition that an earlier epoch committed; none past its end */
} division;

typedef struct {
    uint16_t owner, place; /* a member, and the partition's number among that member's */
    bool is_finished;      /* so its records go nowhere */
} partition_home;

typedef struct {
    size_t partitions, members;
    partition_home *homes; /* by partition */
    uint32_t *places;      /* by member: how many it owns */
} ownership;

/* Owners take turns, so that ranges are sorted side by side though written in order. With no `terms`, the
 * shares are equal. */
ownership ownership_deal(size_t partitions, size_t members, const division *terms);
void ownership_free(ownership *owners);
void division_free(division *terms);
