#include "worker/hash_table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { KEYS_PER_BUCKET = 3, LIST_HEADER_WORDS = sizeof(key_list) / sizeof(uint32_t) };

/* While a table is built, a repeated key's records form a chain of these. */
typedef struct {
    uint32_t place;
    table_entry earlier;
} chain_link;

typedef struct {
    hash_table *table;
    buffer *links;
    uint32_t link_count, chain_count;
    uint64_t record_count;
} builder;

uint64_t key_hash(span key, uint64_t seed)
{
    return XXH3_64bits_withSeed(key.data, key.size, seed);
}

__attribute__((flatten)) void group_hash(group *records, uint64_t seed)
{
    const span *keys = group_field(records, 0);
    for (size_t i = 0, count = records->count; i < count; i++)
        records->hash[i] = key_hash(keys[i], seed);
}

ALWAYS_INLINE bool keys_equal(span a, span b)
{
    if (a.size != b.size)
        return false;
    if (a.size - 1 < 8)
        return (load_u64(a.data) ^ load_u64(b.data)) << (64 - 8 * a.size) == 0;
    uint64_t differ = 0;
    for (size_t at = 0; at + 8 < a.size; at += 8)
        differ |= load_u64(a.data + at) ^ load_u64(b.data + at);
    return !a.size || (differ | (load_u64(a.data + a.size - 8) ^ load_u64(b.data + a.size - 8))) == 0;
}

ALWAYS_INLINE bucket *home_bucket(const hash_table *table, uint64_t hash)
{
    return table->buckets + ((uint64_t)(uint32_t)hash * table->bucket_count >> 32);
}

ALWAYS_INLINE bucket *next_bucket(const hash_table *table, bucket *place)
{
    return place + 1 == table->buckets + table->bucket_count ? table->buckets : place + 1;
}

/* Never 0, which an empty entry has. */
ALWAYS_INLINE uint8_t hash_tag(uint64_t hash)
{
    uint8_t tag = (uint8_t)(hash >> 32);
    return (uint8_t)(tag + !tag);
}

/* The top bit of each byte whose entry has the hash's tag. */
ALWAYS_INLINE uint64_t same_tags(const bucket *place, uint64_t hash)
{
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    uint64_t differ = load_u64(place->tags) ^ (hash_tag(hash) * 0x0101010101010101U);
    return ~(((differ & low_bits) + low_bits) | differ) & 0x808080808080;
}

ALWAYS_INLINE table_entry read_entry(const table_entry *entry)
{
    return __atomic_load_n(entry, __ATOMIC_RELAXED);
}

/* `links` is given while the table is being built. */
ALWAYS_INLINE table_entry *find(const hash_table *table, const buffer *links, span key, uint64_t hash)
{
    for (bucket *place = home_bucket(table, hash);; place = next_bucket(table, place)) {
        for (uint64_t same = same_tags(place, hash); same; same &= same - 1) {
            table_entry *entry = &place->entries[__builtin_ctzll(same) / 8], value = read_entry(entry);
            const uint8_t *first =
                links && value & ENTRY_REPEATED
                    ? table->records + ((const chain_link *)links->data)[value & ENTRY_PLACE].place
                    : hash_table_first(table, value);
            if (keys_equal(key, record_field(first)))
                return entry;
        }
        if (!place->overflowed)
            return NULL;
    }
}

static table_entry *find_slowly(const hash_table *table, span key, uint64_t hash)
{
    return find(table, NULL, key, hash);
}

bool hash_table_has(const hash_table *table, span key, uint64_t hash)
{
    return find_slowly(table, key, hash);
}

static void chain(builder *build, table_entry *entry, uint32_t place)
{
    if (!build->links)
        build->links = buffer_new(build->record_count * sizeof(chain_link));
    ((chain_link *)build->links->data)[build->link_count] = (chain_link){place, *entry};
    build->chain_count += !(*entry & ENTRY_REPEATED);
    *entry = ENTRY_REPEATED | build->link_count++;
}

ALWAYS_INLINE void insert(builder *build, span key, uint64_t hash, bool null)
{
    hash_table *table = build->table;
    uint32_t place = (uint32_t)(record_field_start(key) - table->records);
    if (UNLIKELY(null)) {
        if (table->nulls)
            chain(build, &table->nulls, place);
        else
            table->nulls = place;
        return;
    }
    table_entry *entry = find(table, build->links, key, hash);
    if (entry) {
        table->repeated_key = key;
        chain(build, entry, place);
        return;
    }
    bucket *home = home_bucket(table, hash);
    for (; UNLIKELY(home->used == BUCKET_ENTRIES); home = next_bucket(table, home))
        home->overflowed = true;
    home->tags[home->used] = hash_tag(hash);
    home->entries[home->used++] = place;
}

/* Turns a chain into a list at word `at`, and returns where the next list goes. */
static uint32_t unchain(const builder *build, table_entry *entry, uint32_t at)
{
    if (!(*entry & ENTRY_REPEATED))
        return at;
    const chain_link *links = (const chain_link *)build->links->data;
    key_list *list = hash_table_list(build->table, at);
    uint32_t count = 0;
    table_entry value = *entry;
    for (; value & ENTRY_REPEATED; value = links[value & ENTRY_PLACE].earlier)
        list->places[count++] = links[value & ENTRY_PLACE].place;
    list->places[count++] = value;
    list->count = count;
    list->hits = 0;
    *entry = ENTRY_REPEATED | at;
    return at + LIST_HEADER_WORDS + count;
}

static void make_lists(const builder *build)
{
    hash_table *table = build->table;
    size_t words = build->link_count + (size_t)build->chain_count * (LIST_HEADER_WORDS + 1);
    table->lists = buffer_new(words * sizeof(uint32_t));
    uint32_t at = unchain(build, &table->nulls, 0);
    for (bucket *place = table->buckets; place < table->buckets + table->bucket_count; place++)
        for (size_t i = 0; i < place->used; i++)
            at = unchain(build, &place->entries[i], at);
}

size_t hash_table_bucket_bytes(uint64_t records)
{
    return (records / KEYS_PER_BUCKET + 1) * sizeof(bucket);
}

bool hash_table_build(hash_table *table, span records, uint64_t count, void *buckets, uint64_t seed,
                      group *scratch)
{
    size_t bucket_bytes = hash_table_bucket_bytes(count);
    *table = (hash_table){.records = records.data,
                          .buckets = memset(buckets, 0, bucket_bytes),
                          .bucket_count = (uint32_t)(bucket_bytes / sizeof(bucket))};
    builder build = {.table = table, .record_count = count};
    while (records.size) {
        records_read(&records, scratch);
        if (!scratch->count || scratch->count > count) {
            buffer_release(build.links);
            return false;
        }
        count -= scratch->count;
        group_hash(scratch, seed);
        for (size_t i = 0; i < scratch->count; i++)
            __builtin_prefetch(home_bucket(table, scratch->hash[i]));
        for (size_t i = 0; i < scratch->count; i++)
            insert(&build, group_field(scratch, 0)[i], scratch->hash[i], scratch->null[i]);
    }
    if (build.links)
        make_lists(&build);
    buffer_release(build.links);
    return count == 0;
}

void hash_table_free(hash_table *table)
{
    buffer_release(table->lists);
    *table = (hash_table){0};
}

/* A probe that may yet match. */
typedef struct {
    const hash_table *table;
    table_entry *entry; /* the first with its tag; any, if only a later bucket can hold it */
    uint16_t row;
} candidate;

static size_t find_candidates(const hash_table *tables, size_t partitions, selection probes,
                              candidate *candidates, probe_result *result)
{
    const group *records = probes.records;
    bucket *homes[GROUP_ROWS];
    size_t count = 0, misses = 0;
    for (size_t i = 0; i < probes.count; i++) {
        uint64_t hash = records->hash[probes.picks[i]];
        homes[i] = home_bucket(&tables[hash_partition(hash, partitions)], hash);
        __builtin_prefetch(homes[i]);
    }
    for (size_t i = 0; i < probes.count; i++) {
        uint16_t row = probes.picks[i];
        uint64_t hash = records->hash[row], same = same_tags(homes[i], hash);
        const hash_table *table = &tables[hash_partition(hash, partitions)];
        table_entry *entry = &homes[i]->entries[__builtin_ctzll(same | 0x800000000000) / 8];
        table_entry value = read_entry(entry);
        const uint8_t *target = UNLIKELY(value & ENTRY_REPEATED)
                                    ? (const uint8_t *)hash_table_list(table, value)
                                    : table->records + (value & ENTRY_PLACE);
        /* Whether a probe matches cannot be predicted, so both lists are written and one is counted. */
        bool possible = (same | homes[i]->overflowed) != 0;
        target = possible ? target : table->records;
        __builtin_prefetch(target);
        __builtin_prefetch(target + SLACK_BYTES);
        candidates[count] = (candidate){table, entry, row};
        result->misses[misses] = row;
        count += possible;
        misses += !possible;
        result->any_list |= table->lists != NULL;
    }
    result->miss_count = misses;
    return count;
}

void hash_table_probe(const hash_table *tables, size_t partitions, selection probes, probe_result *result)
{
    candidate candidates[GROUP_ROWS];
    result->any_list = false;
    size_t count = find_candidates(tables, partitions, probes, candidates, result), hits = 0;
    bool any_list = result->any_list;
    for (size_t i = 0; any_list && i < count; i++)
        __builtin_prefetch(hash_table_first(candidates[i].table, read_entry(candidates[i].entry)));
    const span *keys = group_field(probes.records, 0);
    for (size_t i = 0; i < count; i++) {
        candidate probe = candidates[i];
        table_entry value = read_entry(probe.entry);
        const uint8_t *first = hash_table_first(probe.table, value);
        if (UNLIKELY(!keys_equal(keys[probe.row], record_field(first)))) {
            probe.entry = find_slowly(probe.table, keys[probe.row], probes.records->hash[probe.row]);
            if (!probe.entry) {
                result->misses[result->miss_count++] = probe.row;
                continue;
            }
            value = read_entry(probe.entry);
            first = hash_table_first(probe.table, value);
        }
        /* Writing a marked entry again would take its cache line from every other core. */
        table_entry unshared;
        __atomic_store_n(value & ENTRY_MATCHED ? &unshared : probe.entry, value | ENTRY_MATCHED,
                         __ATOMIC_RELAXED);
        if (any_list)
            result->lists[hits] = value & ENTRY_REPEATED ? hash_table_list(probe.table, value) : NULL;
        result->first[hits] = first;
        result->hits[hits++] = probe.row;
    }
    result->hit_count = hits;
}

void hash_table_get_marks(const hash_table *table, size_t first, size_t count, uint8_t *marks)
{
    for (size_t i = 0; i < count; i++) {
        unsigned bits = 0;
        for (unsigned entry = 0; entry < BUCKET_ENTRIES; entry++)
            bits |= (unsigned)((table->buckets[first + i].entries[entry] & ENTRY_MATCHED) != 0) << entry;
        marks[i] = (uint8_t)bits;
    }
}

void hash_table_add_marks(const hash_table *table, size_t first, span marks)
{
    for (size_t i = 0; i < marks.size; i++) {
        bucket *place = &table->buckets[first + i];
        for (unsigned bits = marks.data[i] & ((1U << place->used) - 1); bits; bits &= bits - 1) {
            table_entry *entry = &place->entries[__builtin_ctz(bits)];
            __atomic_store_n(entry, read_entry(entry) | ENTRY_MATCHED, __ATOMIC_RELAXED);
        }
    }
}
