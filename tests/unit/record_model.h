/* Makes records and batches, and looks keys up in the plainest way, to hold the hash table to. */
#pragma once

#include "tests/unit/dice.h"
#include "worker/join/table/hash_table.h"

#include <stdlib.h>

/* Fields need SLACK_BYTES after them. */
static inline void add_record(bytes *to, uint8_t tag, const span *fields, size_t width)
{
    uint8_t *start = bytes_reserve(to, record_bound(fields, 1, width));
    bytes_grew(to, (size_t)(record_put(start, tag, fields, 1, width) - start));
}

typedef struct {
    size_t width;
    size_t keys;        /* how many different ones there are */
    size_t longest;     /* of a slot */
    size_t one_null_in; /* records */
} record_recipe;

/* Neighbouring numbers give keys that differ only in how many zero bytes end them, which padding could hide.
 */
static inline void add_key(bytes *to, size_t number)
{
    static const int digits[] = {0, 6, 14, 15, 30, 254};
    static const uint8_t zeros[2];
    if (number >= 3)
        bytes_printf(to, "%0*zu", digits[number / 3 % COUNT_OF(digits)], number / 3);
    bytes_append(to, (span){zeros, number % 3});
}

static inline void add_random_records(bytes *to, uint64_t *dice, record_recipe recipe, size_t count)
{
    span *fields = allocate(recipe.width, sizeof *fields);
    uint8_t *noise = allocate(recipe.longest + SLACK_BYTES, 1);
    for (size_t i = 0; i < recipe.longest; i++)
        noise[i] = (uint8_t)dice_roll(dice, 256);
    for (size_t i = 0; i < count; i++) {
        bytes key = bytes_copy(span_of(""));
        add_key(&key, dice_roll(dice, recipe.keys));
        fields[0] = bytes_span(&key);
        for (size_t field = 1; field < recipe.width; field++)
            fields[field] = span_from((span){noise, recipe.longest}, dice_roll(dice, recipe.longest + 1));
        bool null = dice_roll(dice, recipe.one_null_in) == 0;
        add_record(to, (uint8_t)(dice_roll(dice, 2) + (null ? RECORD_TAG_NULL : 0)), fields, recipe.width);
        bytes_free(&key);
    }
    free(noise);
    free(fields);
}

static inline bytes random_batch(uint64_t *dice, record_recipe recipe, size_t parts, size_t most_in_a_part)
{
    bytes batch = {0};
    batch_start(bytes_reserve(&batch, batch_index_bytes(parts)), parts);
    bytes_grew(&batch, batch_index_bytes(parts));
    for (size_t part = 0; part < parts; part++) {
        size_t count = dice_roll(dice, most_in_a_part + 1);
        add_random_records(&batch, dice, recipe, count);
        batch_start(batch.data, parts)[part] =
            (batch_entry){(uint32_t)(batch.size - batch_index_bytes(parts)), (uint32_t)count};
    }
    return batch;
}

typedef struct {
    span key;
    bool null, matched;
} listed_record;

typedef struct {
    listed_record *items; /* in the order of their addresses */
    size_t count, unread_bytes;
} record_list;

static inline record_list record_list_read(span text, size_t width)
{
    record_list list = {0};
    group some = {0};
    group_prepare(&some, width);
    do {
        records_read(&text, &some);
        for (size_t i = 0; i < some.count; i++)
            APPEND(list.items, list.count) = (listed_record){group_field(&some, 0)[i], some.null[i], false};
    } while (some.count);
    group_free(&some);
    list.unread_bytes = text.size;
    return list;
}

/* Whether the record at `first`, or those of `list`, are exactly the ones with this key, or the null ones if
 * `key` is NULL. Marks them. */
static inline bool are_all_with_key(const hash_table *table, const uint8_t *first, const key_list *list,
                                    const span *key, record_list *records)
{
    size_t found = 0, count = list ? list->count : first != NULL;
    for (size_t i = 0; i < records->count; i++) {
        listed_record *record = &records->items[i];
        if (key ? record->null || !span_equal(record->key, *key) : !record->null)
            continue;
        const uint8_t *start = record_field_start(record->key);
        /* Lists have the latest record first. */
        if (++found > count || start != (list ? table->records + list->places[count - found] : first))
            return false;
        record->matched |= key != NULL;
    }
    return found == count && (!list || first == table->records + list->places[0]);
}

static inline bool table_lists_nulls(const hash_table *table, record_list *records)
{
    return are_all_with_key(table, table->nulls ? hash_table_first(table, table->nulls) : NULL,
                            table->nulls & ENTRY_REPEATED ? hash_table_list(table, table->nulls) : NULL, NULL,
                            records);
}

static inline bool group_agrees(const hash_table *tables, size_t partitions, record_list *lists,
                                const group *probes)
{
    probe_result result;
    hash_table_probe(tables, partitions, group_all(probes), &result);
    bool agrees = result.hit_count + result.miss_count == probes->count, seen[GROUP_ROWS] = {0};
    for (size_t i = 0; agrees && i < probes->count; i++) {
        bool is_hit = i < result.hit_count;
        uint16_t row = is_hit ? result.hits[i] : result.misses[i - result.hit_count];
        size_t part = hash_partition(probes->hash[row], partitions);
        const span *key = &group_field(probes, 0)[row];
        agrees = !seen[row] && hash_table_has(&tables[part], *key, probes->hash[row]) == is_hit &&
                 are_all_with_key(&tables[part], is_hit ? result.first[i] : NULL,
                                  is_hit && result.any_list ? result.lists[i] : NULL, key, &lists[part]);
        seen[row] = true;
    }
    return agrees;
}

/* Whether the key of each record in `text` finds in its partition's table just what that list has for it. */
static inline bool probes_agree(const hash_table *tables, size_t partitions, record_list *lists, span text,
                                size_t width, uint64_t seed)
{
    group probes = {0};
    group_prepare(&probes, width);
    bool agrees;
    do {
        records_read(&text, &probes);
        group_hash(&probes, seed);
        agrees = group_agrees(tables, partitions, lists, &probes);
    } while (agrees && probes.count);
    group_free(&probes);
    return agrees;
}
