#include "format/parquet/write/distinct.h"

#include "common/base/group.h"
#include "common/base/word.h"
#include "common/key/key_hash.h"
#include "format/parquet/write/packing.h"

/* Values that were made to collide only cost the column its dictionary. */
enum { MOST_PROBES = 64, TRIAL_VALUES = 4096, TRIAL_REPEATS = TRIAL_VALUES / 25 };

/* Where a value was first seen. */
typedef struct {
    uint64_t head; /* its first 8 bytes */
    uint32_t start, size;
} first_value;

typedef struct {
    uint32_t *slots; /* an index in `firsts`, whose first is no value, so that 0 is an empty slot */
    unsigned shift;
    first_value *firsts;
    uint32_t count, most;
    const uint8_t *data;
    size_t next_start;
} finder;

ALWAYS_INLINE bool is_same(const finder *table, const first_value *first, const first_value *value)
{
    if (first->head != value->head || first->size != value->size)
        return false;
    const uint8_t *a = table->data + first->start, *b = table->data + value->start;
    size_t size = value->size;
    return size <= 8 ||
           (size <= 16 ? load_u64(a + size - 8) == load_u64(b + size - 8) : memcmp(a, b, size) == 0);
}

ALWAYS_INLINE uint64_t hash_of(const finder *table, const first_value *value)
{
    const uint8_t *text = table->data + value->start;
    if (value->size > 16)
        return key_hash((span){text, value->size}, 0);
    uint64_t hash = value->head * HASH_MIXER;
    hash ^= hash >> 32;
    return (value->size > 8 ? hash + load_u64(text + value->size - 8) : hash) * HASH_MIXER;
}

/* `width` is 0 where `sizes` has them. */
ALWAYS_INLINE bool index_values(finder *shared, const uint32_t *sizes, uint32_t *indexes, size_t count,
                                uint32_t width)
{
    finder table = *shared;
    uint32_t index = 0, mask = (uint32_t)(UINT64_MAX >> table.shift);
    for (size_t i = 0; i < count; indexes[i++] = index - 1) {
        uint32_t size = width ? width : sizes[i];
        first_value value = {load_u64(table.data + table.next_start) & word_inside(size),
                             (uint32_t)table.next_start, size};
        table.next_start += size;
        /* A join repeats values, and a long one costs more to hash than to compare. */
        if (size > 16 && is_same(&table, &table.firsts[index], &value))
            continue;
        uint32_t slot = (uint32_t)(hash_of(&table, &value) >> table.shift);
        for (unsigned probes = 0;
             (index = table.slots[slot]) && !is_same(&table, &table.firsts[index], &value);
             slot = (slot + 1) & mask)
            if (++probes == MOST_PROBES)
                return false;
        if (UNLIKELY(!index)) {
            if (table.count == table.most)
                return false;
            table.slots[slot] = index = ++table.count;
            table.firsts[index] = value;
        }
    }
    *shared = table;
    return true;
}

ROW_LOOP static bool index_some(finder *table, const column_values *column, uint32_t *indexes, size_t start,
                                size_t end)
{
    uint32_t width = column->type->width;
    if (!width)
        return index_values(table, column_values_sizes(column) + start, indexes + start, end - start, 0);
    return width == 4   ? index_values(table, NULL, indexes + start, end - start, 4)
           : width == 8 ? index_values(table, NULL, indexes + start, end - start, 8)
                        : index_values(table, NULL, indexes + start, end - start, width);
}

static void *emptied(buffer **block, size_t size)
{
    if (*block)
        (*block)->size = 0;
    return buffer_room(block, size);
}

bool distinct_find(distinct_values *found, const column_values *column, size_t most, bool is_hasty)
{
    unsigned bits = bits_needed(2 * most + 1);
    finder table = {emptied(&found->slots, sizeof(uint32_t) << bits), 64 - bits,
                    emptied(&found->firsts, (most + 1) * sizeof(first_value)), .most = (uint32_t)most,
                    .data = column->data->data};
    memset(table.slots, 0, sizeof(uint32_t) << bits);
    table.firsts[0] = (first_value){0};
    uint32_t *indexes = emptied(&found->indexes, column->count * sizeof *indexes);
    size_t trial = size_min(column->count, TRIAL_VALUES);
    if (!index_some(&table, column, indexes, 0, trial) ||
        (is_hasty && table.count > TRIAL_VALUES - TRIAL_REPEATS) ||
        !index_some(&table, column, indexes, trial, column->count))
        return false;
    column_values_clear(&found->entries);
    found->entries.type = column->type;
    for (size_t done = 0, some; done < table.count; done += some) {
        span values[GROUP_ROWS];
        some = size_min(table.count - done, GROUP_ROWS);
        for (size_t i = 0; i < some; i++)
            values[i] =
                (span){table.data + table.firsts[done + i + 1].start, table.firsts[done + i + 1].size};
        column_values_add(&found->entries, values, some);
    }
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
