#include "tests/unit/record_model.h"
#include "tests/unit/sandbox.h"
#include "worker/join/table/neighbours.h"

enum { SEEDS = 120, PARTITIONS = 4, WIDTH = 2 };

static bool build(hash_table *table, span text, size_t count, uint64_t seed)
{
    group scratch = {0};
    group_prepare(&scratch, WIDTH);
    bool is_built =
        hash_table_build(table, text, count, allocate(hash_table_bucket_bytes(count), 1), seed, &scratch);
    group_free(&scratch);
    return is_built;
}

static void discard(hash_table *table)
{
    free(table->buckets);
    hash_table_free(table);
}

/* The table's marks are on just the keys that the list's are, and it has each key once. */
static void assert_marks_agree(const hash_table *table, const record_list *records)
{
    size_t seen = 0, not_null = 0;
    for (const bucket *place = table->buckets; place < table->buckets + table->bucket_count; place++) {
        for (const table_entry *entry = place->entries; entry < place->entries + place->used; entry++) {
            const uint8_t *key = record_field(hash_table_first(table, *entry)).data;
            size_t at = 0;
            while (at < records->count && records->items[at].key.data != key)
                at++;
            assert_true(at < records->count && records->items[at].matched == !!(*entry & ENTRY_MATCHED));
            seen += *entry & ENTRY_REPEATED ? hash_table_list(table, *entry)->count : 1;
        }
    }
    for (size_t i = 0; i < records->count; i++)
        not_null += !records->items[i].null;
    assert_int_equal(seen, not_null);
}

static void assert_marks_reach_a_replica(const hash_table *table, span text, const record_list *records,
                                         uint64_t seed)
{
    hash_table replica;
    assert_true(build(&replica, text, records->count, seed));
    for (size_t first = 0; first < table->bucket_count; first += 7) {
        uint8_t marks[7];
        size_t count = size_min(sizeof marks, table->bucket_count - first);
        hash_table_get_marks(table, first, count, marks);
        hash_table_add_marks(&replica, first, (span){marks, count});
    }
    assert_marks_agree(&replica, records);
    discard(&replica);
}

static void assert_like_a_list(const bytes *texts, size_t partitions, span probes, uint64_t seed)
{
    hash_table tables[PARTITIONS];
    record_list lists[PARTITIONS];
    for (size_t i = 0; i < partitions; i++) {
        lists[i] = record_list_read(bytes_span(&texts[i]), WIDTH);
        assert_true(build(&tables[i], bytes_span(&texts[i]), lists[i].count, seed));
        assert_true(table_lists_nulls(&tables[i], &lists[i]));
    }
    assert_true(probes_agree(tables, partitions, lists, probes, WIDTH, seed));
    for (size_t i = 0; i < partitions; i++) {
        assert_marks_agree(&tables[i], &lists[i]);
        assert_marks_reach_a_replica(&tables[i], bytes_span(&texts[i]), &lists[i], seed);
        discard(&tables[i]);
        free(lists[i].items);
    }
}

/* One random record in `record`, and its key's hash. */
static uint64_t draw(bytes *record, uint64_t *dice, record_recipe recipe, uint64_t seed)
{
    record->size = 0;
    add_random_records(record, dice, recipe, 1);
    return key_hash(record_field(record->data + 2), seed);
}

static void probes_find_what_a_search_of_every_record_does(void **state)
{
    (void)state;
    static const size_t counts[] = {0, 1, 7, 300, 1500}, keys[] = {1, 3, 40, 2000, 50000},
                        nulls[] = {1, 9, 999};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        record_recipe recipe = {WIDTH, DICE_PICK(&dice, keys), 20, DICE_PICK(&dice, nulls)};
        size_t partitions = seed % 2 ? PARTITIONS : 1;
        bytes texts[PARTITIONS], record = {0}, probes = {0};
        for (size_t i = 0; i < PARTITIONS; i++)
            texts[i] = bytes_copy(span_of(""));
        for (size_t count = DICE_PICK(&dice, counts); count; count--) {
            size_t part = hash_partition(draw(&record, &dice, recipe, seed), partitions);
            bytes_append(&texts[part], bytes_span(&record));
        }
        add_random_records(&probes, &dice, recipe, 600);
        assert_like_a_list(texts, partitions, bytes_span(&probes), seed);
        for (size_t i = 0; i < PARTITIONS; i++)
            bytes_free(&texts[i]);
        bytes_free(&record);
        bytes_free(&probes);
    }
}

/* The keys belong in the last bucket, so that they overflow around the table's end, and have few tags. */
static void keys_that_crowd_one_bucket_are_told_apart(void **state)
{
    (void)state;
    for (uint64_t seed = 0, dice = 0; seed < 4; seed++) {
        bytes text = {0}, record = {0}, probes = {0};
        for (size_t count = 0; count < 80;) {
            uint64_t hash = draw(&record, &dice, (record_recipe){WIDTH, 1000000, 4, SIZE_MAX}, seed);
            if ((uint32_t)hash >> 27 != 31 || (uint8_t)(hash >> 32) >= 16)
                continue;
            bytes_append(&probes, bytes_span(&record));
            /* Half are missing, and in some tables a few repeat. */
            for (size_t copies = count % 2 + (count == 21 && seed % 2); copies; copies--)
                bytes_append(&text, bytes_span(&record));
            count++;
        }
        hash_table table;
        assert_true(build(&table, bytes_span(&text), 40 + seed % 2, seed));
        assert_true(table.buckets[table.bucket_count - 1].overflowed && table.buckets[0].overflowed);
        assert_true(table.repeated_key.data || seed % 2 == 0);
        discard(&table);
        assert_like_a_list(&text, 1, bytes_span(&probes), seed);
        bytes_free(&text);
        bytes_free(&record);
        bytes_free(&probes);
    }
}

/* A list keeps its place and its order, so the same entry leads to it in both tables. */
static void assert_gathered(const hash_table *table, const hash_table *untouched, table_entry entry)
{
    const uint8_t *end = NULL;
    for (uint32_t i = entry & ENTRY_REPEATED ? hash_table_list(table, entry)->count : 0; i-- > 0;) {
        const uint8_t *key = table->records + hash_table_list(table, entry)->places[i];
        span last = record_field_at(key, WIDTH - 1);
        assert_true(!end || key == end + record_lead_bytes(WIDTH));
        end = last.data + last.size;
        assert_memory_equal(key, untouched->records + hash_table_list(untouched, entry)->places[i],
                            (size_t)(end - key));
    }
}

static void gathered_records_are_still_found_and_lie_together(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
        uint64_t dice = seed;
        bytes text = {0};
        add_random_records(&text, &dice, (record_recipe){WIDTH, 200, 300, 9}, 1000);
        bytes before = bytes_copy(bytes_span(&text)), room = bytes_copy(bytes_span(&text));
        hash_table table, untouched;
        assert_true(build(&table, bytes_span(&text), 1000, seed));
        assert_true(build(&untouched, bytes_span(&before), 1000, seed));
        assert_true(neighbours_would_help(&table, 1000));
        neighbours_gather(&table, text.data, WIDTH, room.data);
        record_list records = record_list_read(bytes_span(&text), WIDTH);
        assert_true(records.count == 1000 && table_lists_nulls(&table, &records));
        assert_true(probes_agree(&table, 1, &records, bytes_span(&before), WIDTH, seed));
        for (size_t i = 0; i < table.bucket_count; i++)
            for (size_t k = 0; k < table.buckets[i].used; k++)
                assert_gathered(&table, &untouched, untouched.buckets[i].entries[k]);
        free(records.items);
        discard(&table);
        discard(&untouched);
        bytes_free(&text);
        bytes_free(&before);
        bytes_free(&room);
    }
}

static void records_that_belie_their_count_are_refused(void **state)
{
    (void)state;
    uint64_t dice = 0;
    bytes text = {0};
    add_random_records(&text, &dice, (record_recipe){WIDTH, 100, 20, 9}, 1000);
    const struct {
        size_t size, count;
    } cases[] = {
        {text.size, 0}, {text.size, 999}, {text.size, 1001}, {text.size - 1, 1000}, {text.size - 1, 999}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        hash_table table;
        assert_false(build(&table, (span){text.data, cases[i].size}, cases[i].count, 0));
        discard(&table);
    }
    bytes_free(&text);
}

static void marks_for_empty_entries_are_ignored(void **state)
{
    (void)state;
    uint64_t dice = 0;
    bytes text = {0};
    add_random_records(&text, &dice, (record_recipe){WIDTH, 1000, 0, SIZE_MAX}, 2);
    hash_table table;
    assert_true(build(&table, bytes_span(&text), 2, 0));
    uint8_t marks = UINT8_MAX;
    hash_table_add_marks(&table, 0, (span){&marks, 1});
    hash_table_get_marks(&table, 0, 1, &marks);
    assert_int_equal(marks, 3);
    discard(&table);
    bytes_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probes_find_what_a_search_of_every_record_does),
        cmocka_unit_test(keys_that_crowd_one_bucket_are_told_apart),
        cmocka_unit_test(gathered_records_are_still_found_and_lie_together),
        cmocka_unit_test(records_that_belie_their_count_are_refused),
        cmocka_unit_test(marks_for_empty_entries_are_ignored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
