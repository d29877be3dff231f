#include "format/parquet/write/distinct.h"

#include "common/base/group.h"
#include "common/base/word.h"
#include "common/key/key_hash.h"
#include "format/parquet/write/packing.h"

/* Values that were made to collide only cost the column its dictionary. */
enum { MOST_PROBES = 64, TRIAL_VALUES = 4096, TRIAL_REPEATS = TRIAL_VALUES / 25 };
enum { BATCH = 64, COVERED_BYTES = 24, SIZE_SHIFT = 56 };

/* Where a string was first seen. Its words are its first 16 bytes and its last 8, so that most strings are
 * compared with no branch on their length. */
typedef struct {
    uint64_t words[3];
    uint32_t start, size;
} first_string;

typedef struct {
    uint32_t *slots; /* an index in the list of values, whose first is unused, so that 0 is an empty slot */
    unsigned shift;
    union {
        first_string *strings;
        uint64_t *words; /* a string in one has its size in the top byte */
    };
    uint32_t count, most;
    const uint8_t *data;
    size_t next_start;
    uint64_t least;
    bool has_words;
    bool is_direct; /* each number has a slot of its own */
} finder;

ALWAYS_INLINE first_string string_at(const uint8_t *data, size_t start, uint32_t size)
{
    short_key head = short_key_of((span){data + start, size_min(size, sizeof head)});
    uint64_t tail = load_u64(data + start + size_max(size, 8) - 8) & -(uint64_t)(size > sizeof head);
    return (first_string){{head.words[0], head.words[1], tail}, (uint32_t)start, size};
}

ALWAYS_INLINE bool is_same(const uint8_t *data, const first_string *a, const first_string *b)
{
    if ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]) |
        (a->size ^ b->size))
        return false;
    return a->size <= COVERED_BYTES || memcmp(data + a->start, data + b->start, a->size) == 0;
}

ALWAYS_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
    return ((hash ^ hash >> 32) + word) * HASH_MIXER;
}

/* A join repeats values, and a long one costs more to hash than to compare. */
#define SAME_AS_LAST UINT32_MAX

/* Takes up to BATCH values, whose slots are fetched side by side. `width` is 0 where `sizes` has them. */
ALWAYS_INLINE bool index_strings(finder *shared, const uint32_t *sizes, uint32_t width, uint32_t *indexes,
                                 size_t count)
{
    finder table = *shared;
    first_string values[BATCH];
    uint32_t slots[BATCH], index = 0, mask = (uint32_t)(UINT64_MAX >> table.shift);
    for (size_t i = 0; i < count; i++) {
        first_string value = values[i] = string_at(table.data, table.next_start, width ? width : sizes[i]);
        table.next_start += value.size;
        uint64_t hash = mix(mix(value.words[0] * HASH_MIXER, value.words[1]), value.words[2]);
        slots[i] = SAME_AS_LAST;
        if (value.size > COVERED_BYTES && i && is_same(table.data, &values[i - 1], &value))
            continue;
        if (value.size > COVERED_BYTES)
            hash = key_hash((span){table.data + value.start, value.size}, 0);
        __builtin_prefetch(&table.slots[slots[i] = (uint32_t)(hash >> table.shift)]);
    }
    for (size_t i = 0; i < count; indexes[i++] = index - 1) {
        uint32_t slot = slots[i];
        if (slot == SAME_AS_LAST)
            continue;
        for (unsigned probes = 0;
             (index = table.slots[slot]) && !is_same(table.data, &table.strings[index], &values[i]);
             slot = (slot + 1) & mask)
            if (++probes == MOST_PROBES)
                return false;
        if (UNLIKELY(!index)) {
            if (table.count == table.most)
                return false;
            table.slots[slot] = index = ++table.count;
            table.strings[index] = values[i];
        }
    }
    *shared = table;
    return true;
}

/* As index_strings(), for values of up to 8 bytes. */
ALWAYS_INLINE bool index_words(finder *shared, const uint32_t *sizes, uint32_t width, uint32_t *indexes,
                               size_t count)
{
    finder table = *shared;
    uint64_t values[BATCH];
    uint32_t slots[BATCH], mask = (uint32_t)(UINT64_MAX >> table.shift);
    for (size_t i = 0; i < count; i++) {
        size_t size = width ? width : sizes[i];
        uint64_t value = load_u64(table.data + table.next_start) &
                         (width ? word_inside(width) : ((uint64_t)1 << 8 * size) - 1);
        values[i] = value |= width ? 0 : size << SIZE_SHIFT;
        table.next_start += size;
        slots[i] =
            (uint32_t)(table.is_direct ? value - table.least : mix(value * HASH_MIXER, 0) >> table.shift);
        __builtin_prefetch(&table.slots[slots[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = slots[i], index;
        for (unsigned probes = 0; (index = table.slots[slot]) && table.words[index] != values[i];
             slot = (slot + 1) & mask)
            if (++probes == MOST_PROBES)
                return false;
        if (UNLIKELY(!index)) {
            if (table.count == table.most)
                return false;
            table.slots[slot] = index = ++table.count;
            table.words[index] = values[i];
        }
        indexes[i] = index - 1;
    }
    *shared = table;
    return true;
}

ROW_LOOP static bool fits_words(const column_values *column)
{
    uint32_t all = 0;
    const uint32_t *sizes = column->type->width ? NULL : column_values_sizes(column);
    for (size_t i = 0; sizes && i < column->count; i++)
        all |= sizes[i];
    return column->type->width <= sizeof(uint64_t) && all < sizeof(uint64_t);
}

ROW_LOOP static bool index_some(finder *table, const column_values *column, uint32_t *indexes, size_t start,
                                size_t end)
{
    uint32_t width = column->type->width;
    bool ok = true;
    for (; ok && start < end; start += BATCH) {
        size_t count = size_min(end - start, BATCH);
        const uint32_t *sizes = width ? NULL : column_values_sizes(column) + start;
        ok = !table->has_words ? index_strings(table, sizes, width, indexes + start, count)
             : width           ? index_words(table, NULL, width, indexes + start, count)
                               : index_words(table, sizes, 0, indexes + start, count);
    }
    return ok;
}

static span entry_at(const finder *table, uint32_t width, size_t index)
{
    if (table->has_words)
        return (span){(uint8_t *)&table->words[index], width ? width : table->words[index] >> SIZE_SHIFT};
    return (span){table->data + table->strings[index].start, table->strings[index].size};
}

static void list_entries(const finder *table, const column_values *column, column_values *entries)
{
    column_values_clear(entries, true);
    entries->type = column->type;
    for (size_t done = 0, some; done < table->count; done += some) {
        span values[GROUP_ROWS];
        some = size_min(table->count - done, GROUP_ROWS);
        for (size_t i = 0; i < some; i++)
            values[i] = entry_at(table, column->type->width, done + i + 1);
        column_values_add(entries, values, some);
    }
}

bool distinct_find(distinct_values *found, const column_values *column, distinct_search search)
{
    unsigned bits = bits_needed(3 * search.most + 1);
    bool has_words = fits_words(column), is_direct = search.spread >> bits == 0;
    size_t slot_bytes = sizeof(uint32_t) * (is_direct ? search.spread + 1 : (size_t)1 << bits);
    size_t first_bytes = (search.most + 1) * (has_words ? sizeof(uint64_t) : sizeof(first_string));
    finder table = {(uint32_t *)buffer_room(&found->slots, slot_bytes),
                    64 - bits,
                    .strings = (first_string *)buffer_room(&found->firsts, first_bytes),
                    .most = (uint32_t)search.most,
                    .data = column->data->data,
                    .least = search.least,
                    .has_words = has_words,
                    .is_direct = is_direct};
    memset(table.slots, 0, slot_bytes);
    uint32_t *indexes = (uint32_t *)buffer_room(&found->indexes, column->count * sizeof *indexes);
    size_t trial = size_min(column->count, TRIAL_VALUES);
    if (!index_some(&table, column, indexes, 0, trial) ||
        (search.is_hasty && table.count > TRIAL_VALUES - TRIAL_REPEATS) ||
        !index_some(&table, column, indexes, trial, column->count))
        return false;
    list_entries(&table, column, &found->entries);
    return true;
}

void distinct_free(distinct_values *found)
{
    column_values_free(&found->entries);
    buffer_release(found->indexes);
    buffer_release(found->slots);
    buffer_release(found->firsts);
    *found = (distinct_values){0};
}
