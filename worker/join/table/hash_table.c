#include "worker/join/table/hash_table.h"

#include "worker/match/match_index.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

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

/* same_tags() has TAG_BITS for each entry, and sets the last of them if the entry has the hash's tag. */
#ifdef __SSE2__
enum { TAG_BITS = 1 };

ALWAYS_INLINE uint64_t same_tags(const bucket *place, uint64_t hash)
{
    __m128i same =
        _mm_cmpeq_epi8(_mm_loadl_epi64((const __m128i *)place), _mm_set1_epi8((char)hash_tag(hash)));
    return (unsigned)_mm_movemask_epi8(same) & ((1U << BUCKET_ENTRIES) - 1);
}

/* Of two keys that have `size` bytes, no more than a short_key. */
ALWAYS_INLINE bool short_keys_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    __m128i same = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)a), _mm_loadu_si128((const __m128i *)b));
    return (unsigned)__builtin_ctz(~(unsigned)_mm_movemask_epi8(same)) >= size;
}
#else
enum { TAG_BITS = 8 };

ALWAYS_INLINE uint64_t same_tags(const bucket *place, uint64_t hash)
{
    const uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    uint64_t differ = load_u64(place->tags) ^ (hash_tag(hash) * 0x0101010101010101U);
    return ~(((differ & low_bits) + low_bits) | differ) & 0x808080808080;
}

ALWAYS_INLINE bool short_keys_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    short_key one = short_key_of((span){a, size}), other = short_key_of((span){b, size});
    return !((one.words[0] ^ other.words[0]) | (one.words[1] ^ other.words[1]));
}
#endif

/* The first entry that same_tags() found, or else the last of the bucket. */
ALWAYS_INLINE table_entry *first_entry(bucket *place, uint64_t same)
{
    return &place->entries[(unsigned)__builtin_ctzll(same | 1ULL << (BUCKET_ENTRIES * TAG_BITS - 1)) /
                           TAG_BITS];
}

ALWAYS_INLINE bool keys_equal(span a, span b)
{
    if (UNLIKELY(a.size != b.size))
        return false;
    return LIKELY(a.size <= sizeof(short_key)) ? short_keys_equal(a.data, b.data, a.size) : span_equal(a, b);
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
            table_entry *entry = first_entry(place, same), value = read_entry(entry);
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

size_t hash_table_key_count(const hash_table *table)
{
    size_t keys = 0;
    for (size_t i = 0; i < table->bucket_count; i++)
        keys += table->buckets[i].used;
    return keys;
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
        (uint32_t)size_min(records.size / size_max(count, 1) + SLACK_BYTES / 8, MOST_PREFETCH_BYTES);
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
    table_entry flags; /* of all the entries */
} candidates;

/* Probes that are about to look in a bucket, which has been prefetched. */
typedef struct {
    size_t count;
    uint16_t rows[GROUP_ROWS];
    uint64_t hashes[GROUP_ROWS];
    bucket *buckets[GROUP_ROWS];
    const hash_table *tables[GROUP_ROWS];
} lookups;

/* Leaves in `open` the probes that must go on to the next bucket. */
ALWAYS_INLINE void look_in_buckets(lookups *open, candidates *found, probe_result *result,
                                   size_t prefetch_bytes)
{
    size_t count = found->count, still_open = 0;
    uint16_t *miss = result->misses + result->miss_count;
    table_entry flags = found->flags;
    for (size_t i = 0, total = open->count; i < total; i++) {
        bucket *place = open->buckets[i];
        const hash_table *table = open->tables[i];
        uint64_t same = same_tags(place, open->hashes[i]);
        if (UNLIKELY(place->overflowed > same)) {
            open->rows[still_open] = open->rows[i];
            open->hashes[still_open] = open->hashes[i];
            open->tables[still_open] = table;
            __builtin_prefetch(open->buckets[still_open++] = next_bucket(table, place));
            continue;
        }
        /* Whether a probe matches cannot be predicted, so both lists are written and one is counted. */
        table_entry *entry = first_entry(place, same), value = read_entry(entry);
        const uint8_t *first = table->records + (value & ENTRY_PLACE);
        hash_table_prefetch(value & ENTRY_REPEATED ? (const uint8_t *)hash_table_list(table, value) : first,
                            prefetch_bytes);
        flags |= value;
        found->entries[count] = entry;
        result->first[count] = first;
        result->hits[count] = *miss = open->rows[i];
        count += same != 0;
        miss += same == 0;
    }
    found->count = count;
    found->flags = flags;
    result->miss_count = (size_t)(miss - result->misses);
    open->count = still_open;
}

ALWAYS_INLINE void follow_list(const hash_table *table, table_entry value, probe_result *result, size_t hit)
{
    result->lists[hit] = value & ENTRY_REPEATED ? hash_table_list(table, value) : NULL;
    result->first[hit] = hash_table_first(table, value);
}

/* The tables of all partitions. */
typedef struct {
    const hash_table *tables;
    size_t partitions;
} table_set;

ALWAYS_INLINE const hash_table *table_of(table_set all, uint64_t hash)
{
    return &all.tables[hash_partition(hash, all.partitions)];
}

/* For a candidate whose tag was right and whose key is not. */
static table_entry *look_again(table_set all, const group *probes, probe_result *result, size_t index)
{
    uint16_t row = result->hits[index];
    const hash_table *table = table_of(all, probes->hash[row]);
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

/* Takes a candidate that has no match out of the result, where `dropped` before it have gone already and
 * those up to `end` follow it. */
static void close_gap(probe_result *result, size_t gap, size_t dropped, size_t end)
{
    size_t to = gap - dropped, count = end - gap - 1;
    memmove(result->hits + to, result->hits + gap + 1, count * sizeof *result->hits);
    memmove(result->was_matched + to, result->was_matched + gap + 1, count * sizeof *result->was_matched);
    memmove((void *)(result->first + to), (void *)(result->first + gap + 1), count * sizeof(void *));
    if (result->any_list)
        memmove((void *)(result->lists + to), (void *)(result->lists + gap + 1), count * sizeof(void *));
}

ALWAYS_INLINE void compare_keys(table_set all, const group *probes, const candidates *found,
                                probe_result *result)
{
    const span *keys = group_field(probes, 0);
    size_t count = found->count, gap_count = 0, gaps[GROUP_ROWS + 1];
    for (size_t i = 0; i < count; i++) {
        table_entry *entry = found->entries[i], unshared;
        if (UNLIKELY(!keys_equal(keys[result->hits[i]], record_field(result->first[i]))) &&
            !(entry = look_again(all, probes, result, i))) {
            gaps[gap_count++] = i;
            continue;
        }
        /* Writing a marked entry again would take its cache line from every other core. */
        table_entry value = read_entry(entry);
        __atomic_store_n(value & ENTRY_MATCHED ? &unshared : entry, value | ENTRY_MATCHED, __ATOMIC_RELAXED);
        result->was_matched[i] = value & ENTRY_MATCHED;
    }
    gaps[gap_count] = count;
    for (size_t i = 0; i < gap_count; i++)
        close_gap(result, gaps[i], i, gaps[i + 1]);
    result->hit_count = count - gap_count;
}

/* Each pass prefetches what the next one reads, so that a whole group's cache misses overlap. */
ROW_LOOP void hash_table_probe(const hash_table *tables, size_t partitions, selection probes,
                               probe_result *result)
{
    const table_set all = {tables, partitions};
    const uint64_t *hashes = probes.records->hash;
    lookups open;
    memcpy(open.rows, probes.picks, probes.count * sizeof *open.rows);
    for (size_t i = 0; i < probes.count; i++) {
        uint64_t hash = open.hashes[i] = hashes[probes.picks[i]];
        open.tables[i] = table_of(all, hash);
        __builtin_prefetch(open.buckets[i] = home_bucket(open.tables[i], hash));
    }
    open.count = probes.count;
    candidates found;
    found.count = result->miss_count = found.flags = 0;
    size_t prefetch_bytes = result->prefetch_bytes = probes.count ? open.tables[0]->prefetch_bytes : 0;
    while (open.count)
        look_in_buckets(&open, &found, result, prefetch_bytes);
    result->any_list = found.flags & ENTRY_REPEATED;
    for (size_t i = 0; result->any_list && i < found.count; i++) {
        follow_list(table_of(all, hashes[result->hits[i]]), read_entry(found.entries[i]), result, i);
        hash_table_prefetch(result->first[i], prefetch_bytes);
    }
    compare_keys(all, probes.records, &found, result);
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
