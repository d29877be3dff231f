#include "format/parquet/write/distinct.h"

#include "common/base/group.h"
#include "common/base/word.h"
#include "common/key/key_hash.h"
#include "format/parquet/write/packing.h"

#include <assert.h>

/* Values that were made to collide only cost the column its dictionary. */
enum { MOST_PROBES = 64, TRIAL_VALUES = 4096, TRIAL_REPEATS = TRIAL_VALUES / 25 };
enum { BATCH = 128, COVERED_BYTES = 24, SIZE_SHIFT = 56, AHEAD_BYTES = 2048 };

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

ALWAYS_INLINE bool look_alike(const first_string *a, const first_string *b)
{
    return !((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1]) | (a->words[2] ^ b->words[2]) |
             (a->size ^ b->size));
}

ALWAYS_INLINE bool is_same(const uint8_t *data, const first_string *a, const first_string *b)
{
    return look_alike(a, b) &&
           (a->size <= COVERED_BYTES || memcmp(data + a->start, data + b->start, a->size) == 0);
}

ALWAYS_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
    return ((hash ^ hash >> 32) + word) * HASH_MIXER;
}

/* A join repeats values, so a batch is first cut into runs, with no branch that the data decides. */
typedef struct {
    first_string values[BATCH + 1];
    uint8_t run_of[BATCH];
    size_t count, end;
} string_runs;

/* `width` is 0 where `sizes` has them. False if it joined long strings that only look alike. */
ALWAYS_INLINE bool find_runs(const finder *table, const uint32_t *sizes, uint32_t width, size_t count,
                             bool joins, string_runs *runs)
{
    const uint8_t *data = table->data;
    size_t start = table->next_start, found = 0, doubts = 0;
    struct {
        uint32_t start, size;
    } doubted[BATCH];
    first_string last = {.size = UINT32_MAX};
    for (size_t i = 0; i < count; i++) {
        first_string value = string_at(data, start, width ? width : sizes[i]);
        bool repeats = joins & look_alike(&value, &last);
        runs->values[found] = last = value;
        found += !repeats;
        runs->run_of[i] = (uint8_t)(found - 1);
        doubted[doubts].start = value.start;
        doubted[doubts].size = value.size;
        doubts += repeats & (value.size > COVERED_BYTES);
        start += value.size;
        __builtin_prefetch(data + start + AHEAD_BYTES);
    }
    runs->count = found;
    runs->end = start;
    for (size_t i = 0; i < doubts; i++)
        if (memcmp(data + doubted[i].start - doubted[i].size, data + doubted[i].start, doubted[i].size) != 0)
            return false;
    return true;
}

/* Finds or adds each value, and replaces its first slot with its place in the dictionary. */
ALWAYS_INLINE bool settle_slots(finder *table, const first_string *strings, const uint64_t *words,
                                uint32_t *slots, size_t count, bool are_words)
{
    uint32_t mask = (uint32_t)(UINT64_MAX >> table->shift);
    for (size_t i = 0; i < count; i++) {
        uint32_t slot = slots[i], index;
        for (unsigned probes = 0; (index = table->slots[slot]) &&
                                  (are_words ? table->words[index] != words[i]
                                             : !is_same(table->data, &table->strings[index], &strings[i]));
             slot = (slot + 1) & mask)
            if (++probes == MOST_PROBES)
                return false;
        if (!index) {
            if (table->count == table->most)
                return false;
            table->slots[slot] = index = ++table->count;
            if (are_words)
                table->words[index] = words[i];
            else
                table->strings[index] = strings[i];
        }
        slots[i] = index - 1;
    }
    return true;
}

/* Takes up to BATCH values, whose slots are fetched side by side. */
ALWAYS_INLINE bool index_strings(finder *shared, const uint32_t *sizes, uint32_t width, uint32_t *indexes,
                                 size_t count)
{
    finder table = *shared;
    string_runs runs;
    for (bool joins = true; !find_runs(&table, sizes, width, count, joins, &runs);)
        joins = false;
    table.next_start = runs.end;
    uint32_t slots[BATCH];
    for (size_t i = 0; i < runs.count; i++) {
        const first_string *value = &runs.values[i];
        uint64_t hash = value->size > COVERED_BYTES
                            ? key_hash((span){table.data + value->start, value->size}, 0)
                            : mix(mix(value->words[0] * HASH_MIXER, value->words[1]), value->words[2]);
        __builtin_prefetch(&table.slots[slots[i] = (uint32_t)(hash >> table.shift)]);
    }
    if (!settle_slots(&table, runs.values, NULL, slots, runs.count, false))
        return false;
    for (size_t i = 0; i < count; i++) {
        assert(runs.run_of[i] < runs.count);
        indexes[i] = slots[runs.run_of[i]];
    }
    *shared = table;
    return true;
}

/* As index_strings(), for values of up to 8 bytes. */
ALWAYS_INLINE bool index_words(finder *shared, const uint32_t *sizes, uint32_t width, uint32_t *indexes,
                               size_t count)
{
    finder table = *shared;
    uint64_t values[BATCH + 1], last = 0;
    uint8_t run_of[BATCH];
    size_t runs = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = width ? width : sizes[i];
        uint64_t value = load_u64(table.data + table.next_start) &
                         (width ? word_inside(width) : ((uint64_t)1 << 8 * size) - 1);
        values[runs] = value |= width ? 0 : size << SIZE_SHIFT;
        table.next_start += size;
        runs += (value != last) | !i;
        run_of[i] = (uint8_t)(runs - 1);
        last = value;
    }
    uint32_t slots[BATCH];
    for (size_t i = 0; i < runs; i++)
        __builtin_prefetch(
            &table.slots[slots[i] = (uint32_t)(mix(values[i] * HASH_MIXER, 0) >> table.shift)]);
    if (!settle_slots(&table, NULL, values, slots, runs, true))
        return false;
    for (size_t i = 0; i < count; i++)
        indexes[i] = slots[run_of[i]];
    *shared = table;
    return true;
}

/* For integers that each have a slot of their own. */
ALWAYS_INLINE bool index_close_integers(finder *table, size_t width, uint32_t *indexes, size_t count)
{
    const uint8_t *from = table->data + table->next_start;
    uint32_t *slots = table->slots, least = (uint32_t)table->least;
    table->next_start += count * width;
    for (size_t i = 0; i < count; i++, from += width) {
        uint32_t *slot = &slots[(uint32_t)load_u64(from) - least];
        if (UNLIKELY(!*slot)) {
            if (table->count == table->most)
                return false;
            table->words[ *slot = ++table->count] = load_u64(from);
        }
        indexes[i] = *slot - 1;
    }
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
    if (table->is_direct)
        return index_close_integers(table, width, indexes + start, end - start);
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
    assert(bits > 0);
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
