#include "worker/join/hash_table.h"

#include "worker/match/match_index.h"

enum {
    KEYS_PER_BUCKET = 3,
    MOST_PREFETCH_BYTES = 384,
    LIST_HEADER_WORDS = sizeof(key_list) / sizeof(uint32_t)
};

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
    bool lacks_memory;
} builder;

ALWAYS_INLINE bool keys_equal(span a, span b)
{
    if (a.size > sizeof(short_key))
        return span_equal(a, b);
    short_key one = short_key_of(a), other = short_key_of((span){b.data, a.size});
    return !((one.words[0] ^ other.words[0]) | (one.words[1] ^ other.words[1]) | (a.size ^ b.size));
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
    if (!build->links && !build->lacks_memory)
        build->lacks_memory = !(build->links = buffer_try(build->record_count * sizeof(chain_link)));
    if (!build->links)
        return;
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

static bool make_lists(const builder *build)
{
    hash_table *table = build->table;
    size_t words = build->link_count + (size_t)build->chain_count * (LIST_HEADER_WORDS + 1);
    if (!(table->lists = buffer_try(words * sizeof(uint32_t))))
        return false;
    table->list_words = (uint32_t *)table->lists->data;
    uint32_t at = unchain(build, &table->nulls, 0);
    for (bucket *place = table->buckets; place < table->buckets + table->bucket_count; place++)
        for (size_t i = 0; i < place->used; i++)
            at = unchain(build, &place->entries[i], at);
    return true;
}

size_t hash_table_bucket_bytes(uint64_t records)
{
    return (records / KEYS_PER_BUCKET + 1) * sizeof(bucket);
}

ROW_LOOP bool hash_table_build(hash_table *table, span records, uint64_t count, void *buckets, uint64_t seed,
                               group *scratch)
{
    size_t bucket_bytes = hash_table_bucket_bytes(count);
    *table = (hash_table){.records = records.data,
                          .buckets = memset(buckets, 0, bucket_bytes),
                          .bucket_count = (uint32_t)(bucket_bytes / sizeof(bucket))};
    table->prefetch_bytes =
        (uint32_t)size_min(records.size / size_max(count, 1) + SLACK_BYTES / 4, MOST_PREFETCH_BYTES);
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
    bool is_listed = build.links ? make_lists(&build) : !build.lacks_memory;
    buffer_release(build.links);
    return is_listed && count == 0;
}

void hash_table_free(hash_table *table)
{
    match_index_free(table->matches);
    buffer_release(table->lists);
    *table = (hash_table){0};
}

/* Probes that may yet match: each has an entry with its tag. Their rows and records are in the result. */
typedef struct {
    size_t count;
    table_entry *entries[GROUP_ROWS];
    const hash_table *tables[GROUP_ROWS];
    table_entry flags; /* of all the entries */
} candidates;

/* Probes that are about to look in a bucket, which has been prefetched. */
typedef struct {
    size_t count;
    uint16_t rows[GROUP_ROWS];
    bucket *buckets[GROUP_ROWS];
    const hash_table *tables[GROUP_ROWS];
} lookups;

/* Leaves in `open` the probes that must go on to the next bucket. */
ALWAYS_INLINE void look_in_buckets(const uint64_t *hashes, lookups *open, candidates *found,
                                   probe_result *result, size_t prefetch_bytes)
{
    size_t count = found->count, misses = result->miss_count, still_open = 0;
    table_entry flags = found->flags;
    for (size_t i = 0, total = open->count; i < total; i++) {
        uint16_t row = open->rows[i];
        bucket *place = open->buckets[i];
        const hash_table *table = open->tables[i];
        uint64_t same = same_tags(place, hashes[row]), is_candidate = same != 0;
        if (UNLIKELY(place->overflowed > is_candidate)) {
            open->rows[still_open] = row;
            open->tables[still_open] = table;
            __builtin_prefetch(open->buckets[still_open++] = next_bucket(table, place));
            continue;
        }
        /* Whether a probe matches cannot be predicted, so both lists are written and one is counted. */
        table_entry *entry = &place->entries[__builtin_ctzll(same | 0x800000000000) / 8],
                    value = read_entry(entry);
        const uint8_t *first = table->records + (value & ENTRY_PLACE);
        hash_table_prefetch(value & ENTRY_REPEATED ? (const uint8_t *)hash_table_list(table, value) : first,
                            prefetch_bytes);
        flags |= value;
        found->entries[count] = entry;
        found->tables[count] = table;
        result->first[count] = first;
        result->hits[count] = result->misses[misses] = row;
        count += is_candidate;
        misses += !is_candidate;
    }
    found->count = count;
    found->flags = flags;
    result->miss_count = misses;
    open->count = still_open;
}

ALWAYS_INLINE void follow_list(const hash_table *table, table_entry value, probe_result *result, size_t hit)
{
    result->lists[hit] = value & ENTRY_REPEATED ? hash_table_list(table, value) : NULL;
    result->first[hit] = hash_table_first(table, value);
}

/* For a candidate whose tag was right and whose key is not. */
static table_entry *look_again(const hash_table *table, const group *probes, probe_result *result,
                               size_t index)
{
    uint16_t row = result->hits[index];
    table_entry *entry = find_slowly(table, group_field(probes, 0)[row], probes->hash[row]);
    if (!entry) {
        result->misses[result->miss_count++] = row;
        return NULL;
    }
    if (read_entry(entry) & ENTRY_REPEATED && !result->any_list) {
        memset((void *)result->lists, 0, sizeof result->lists);
        result->any_list = true;
    }
    follow_list(table, read_entry(entry), result, index);
    return entry;
}

ALWAYS_INLINE void compare_keys(const group *probes, const candidates *found, probe_result *result)
{
    const span *keys = group_field(probes, 0);
    size_t hits = 0;
    for (size_t i = 0, count = found->count; i < count; i++) {
        table_entry *entry = found->entries[i], unshared;
        if (UNLIKELY(!keys_equal(keys[result->hits[i]], record_field(result->first[i]))) &&
            !(entry = look_again(found->tables[i], probes, result, i)))
            continue;
        /* Writing a marked entry again would take its cache line from every other core. */
        table_entry value = read_entry(entry);
        __atomic_store_n(value & ENTRY_MATCHED ? &unshared : entry, value | ENTRY_MATCHED, __ATOMIC_RELAXED);
        result->was_matched[hits] = value & ENTRY_MATCHED;
        if (UNLIKELY(hits != i)) {
            result->hits[hits] = result->hits[i];
            result->first[hits] = result->first[i];
            result->lists[hits] = result->any_list ? result->lists[i] : NULL;
        }
        hits++;
    }
    result->hit_count = hits;
}

/* Each pass prefetches what the next one reads, so that a whole group's cache misses overlap. */
ROW_LOOP void hash_table_probe(const hash_table *tables, size_t partitions, selection probes,
                               probe_result *result)
{
    const uint64_t *hashes = probes.records->hash;
    lookups open;
    for (size_t i = 0; i < probes.count; i++) {
        uint64_t hash = hashes[open.rows[i] = probes.picks[i]];
        open.tables[i] = &tables[hash_partition(hash, partitions)];
        __builtin_prefetch(open.buckets[i] = home_bucket(open.tables[i], hash));
    }
    open.count = probes.count;
    candidates found;
    found.count = result->miss_count = found.flags = 0;
    result->prefetch_bytes = probes.count ? open.tables[0]->prefetch_bytes : 0;
    while (open.count)
        look_in_buckets(hashes, &open, &found, result, result->prefetch_bytes);
    result->any_list = found.flags & ENTRY_REPEATED;
    for (size_t i = 0; result->any_list && i < found.count; i++) {
        follow_list(found.tables[i], read_entry(found.entries[i]), result, i);
        hash_table_prefetch(result->first[i], result->prefetch_bytes);
    }
    compare_keys(probes.records, &found, result);
}

size_t hash_table_mark_count(const hash_table *table)
{
    return table->matches ? table->matches->count : table->bucket_count;
}

void hash_table_settle_marks(const hash_table *table)
{
    if (table->matches)
        match_index_settle(table->matches);
}

void hash_table_get_marks(const hash_table *table, size_t first, size_t count, uint8_t *marks)
{
    if (table->matches) {
        memcpy(marks, table->matches->marks + first, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        unsigned bits = 0;
        for (unsigned entry = 0; entry < BUCKET_ENTRIES; entry++)
            bits |= (unsigned)((table->buckets[first + i].entries[entry] & ENTRY_MATCHED) != 0) << entry;
        marks[i] = (uint8_t)bits;
    }
}

void hash_table_add_marks(const hash_table *table, size_t first, span marks)
{
    for (size_t i = 0; table->matches && i < marks.size; i++)
        if (marks.data[i])
            __atomic_store_n(&table->matches->marks[first + i], true, __ATOMIC_RELAXED);
    for (size_t i = 0; !table->matches && i < marks.size; i++) {
        bucket *place = &table->buckets[first + i];
        for (unsigned bits = marks.data[i] & ((1U << place->used) - 1); bits; bits &= bits - 1) {
            table_entry *entry = &place->entries[__builtin_ctz(bits)];
            __atomic_store_n(entry, read_entry(entry) | ENTRY_MATCHED, __ATOMIC_RELAXED);
        }
    }
}
