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

/* Neighbours have different owners, so that ranges are sorted side by side though written in turn. */
static inline size_t partition_owner(size_t partition, size_t members)
{
    return partition % members;
}

/* A partition's place among its owner's, and how many places each owner has. */
static inline size_t partition_place(size_t partition, size_t members)
{
    return partition / members;
}

static inline size_t partition_places(size_t partitions, size_t members)
{
    return (partitions + members - 1) / members;
}

static inline size_t partition_at_place(size_t place, size_t member, size_t members)
{
    return place * members + member;
}
