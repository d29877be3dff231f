/* An index by key over one partition's records, which lie end to end in memory.
 *
 * It has one entry for each distinct key, so a repeated key costs a probe no more than any other. The layout
 * depends only on the records and the seed: every worker builds the same one from a replica, and can name an
 * entry to the others by its place. */
#pragma once

#include "common/base/buffer.h"
#include "common/key/key_hash.h"
#include "proto/wire/record.h"

enum { BUCKET_ENTRIES = 6 };

/* 0 is empty. Otherwise it holds where its record's key is, or for a repeated key where its key_list is. */
typedef uint32_t table_entry;
#define ENTRY_REPEATED 0x80000000U
#define ENTRY_MATCHED 0x40000000U
#define ENTRY_PLACE 0x3fffffffU

typedef struct {
    uint8_t tags[BUCKET_ENTRIES];
    uint8_t used;
    uint8_t overflowed; /* some key that belongs here is in a later bucket */
    table_entry entries[BUCKET_ENTRIES];
} bucket;

typedef struct {
    uint32_t count;
    uint32_t hits; /* by probe rows */
    uint32_t places[];
} key_list;

typedef struct {
    const uint8_t *records;
    bucket *buckets; /* NULL in a table that was not built */
    uint32_t bucket_count;
    uint32_t prefetch_bytes;     /* how much of a record a copy usually reads */
    table_entry nulls;           /* records whose key matches nothing */
    buffer *lists;               /* NULL if no key repeats */
    uint32_t *list_words;        /* its contents */
    span repeated_key;           /* one of those that do, if `data` is set */
    struct match_index *matches; /* in a join with conditions: of the records, which then have the marks */
} hash_table;

size_t hash_table_bucket_bytes(uint64_t records);
/* `buckets` has hash_table_bucket_bytes(count), and `scratch` is prepared for the records' width. False
 * unless `records` is exactly `count` sound records. */
bool hash_table_build(hash_table *table, span records, uint64_t count, void *buckets, uint64_t seed,
                      group *scratch);
void hash_table_free(hash_table *table);

size_t hash_table_key_count(const hash_table *table); /* distinct, and not null */
bool hash_table_has(const hash_table *table, span key, uint64_t hash);

typedef struct {
    size_t hit_count, miss_count;
    uint16_t hits[GROUP_ROWS], misses[GROUP_ROWS];
    const uint8_t *first[GROUP_ROWS]; /* for each hit: the key of a record that it matches */
    key_list *lists[GROUP_ROWS];      /* and all of them, if it has several; set only with `any_list` */
    bool was_matched[GROUP_ROWS];     /* an earlier probe of this table had the same key */
    bool any_list;
    size_t prefetch_bytes;
} probe_result;

/* Looks each record up in the table of its partition, and marks the entries that it finds. Threads may share
 * the tables. */
void hash_table_probe(const hash_table *tables, size_t partitions, selection probes, probe_result *result);

ALWAYS_INLINE void hash_table_prefetch(const uint8_t *record, size_t size)
{
    __builtin_prefetch(record);
    for (size_t at = 64; UNLIKELY(at < size); at += 64)
        __builtin_prefetch(record + at);
    __builtin_prefetch(record + size);
}

static inline key_list *hash_table_list(const hash_table *table, table_entry entry)
{
    return (key_list *)(table->list_words + (entry & ENTRY_PLACE));
}

/* Where the key of an entry's first record starts. */
static inline const uint8_t *hash_table_first(const hash_table *table, table_entry entry)
{
    return table->records +
           (entry & ENTRY_REPEATED ? hash_table_list(table, entry)->places[0] : entry & ENTRY_PLACE);
}

/* Marks are a byte for each bucket, with a bit for each entry that has been matched; or for each of
 * `matches`. They are complete once probing is over and they are settled. */
size_t hash_table_mark_count(const hash_table *table);
void hash_table_settle_marks(const hash_table *table);
void hash_table_get_marks(const hash_table *table, size_t first, size_t count, uint8_t *marks);
void hash_table_add_marks(const hash_table *table, size_t first, span marks);
