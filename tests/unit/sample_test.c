#include "proto/plan/tally.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Offers rows as a worker does. Each key is its row's number. */
static void offer(sample *keys, uint64_t from, uint64_t to)
{
    for (uint64_t row = from; row < to; row++)
        row += sample_add(keys, (span){(const uint8_t *)&row, sizeof row});
}

static uint64_t estimate(const sample *keys, uint64_t below, uint64_t multiple_of)
{
    size_t cursor = 0, found = 0, count = 0;
    for (span key; sample_next(keys, &cursor, &key); count++)
        found += load_u64(key.data) < below && load_u64(key.data) % multiple_of == 0;
    assert_int_equal(count, keys->count);
    return found * sample_stride(keys);
}

static void a_sample_is_bounded_and_even(void **state)
{
    (void)state;
    sample keys = {.max_count = 4000, .max_bytes = MIB};
    offer(&keys, 0, 1000000);
    assert_in_range(keys.count, 2000, 4000);
    assert_in_range(estimate(&keys, UINT64_MAX, 1), 900000, 1100000);
    assert_in_range(estimate(&keys, 100000, 1), 80000, 120000);
    assert_in_range(estimate(&keys, UINT64_MAX, 8), 100000, 150000);
    sample_free(&keys);
}

static void long_keys_are_cut_and_count_against_the_bytes(void **state)
{
    (void)state;
    static const uint8_t long_key[3 * SAMPLE_KEY_BYTES];
    sample keys = {.max_count = 4000, .max_bytes = 8 * KIB};
    for (int i = 0; i < 30; i++) {
        sample_add(&keys, (span){long_key, sizeof long_key});
        assert_true(keys.keys.size <= keys.max_bytes);
    }
    size_t cursor = 0;
    span key;
    assert_true(sample_next(&keys, &cursor, &key));
    assert_int_equal(key.size, SAMPLE_KEY_BYTES);
    keys.keys.size = cursor + 5;
    assert_false(sample_next(&keys, &cursor, &key));
    sample_free(&keys);
}

static void merging_weighs_each_sample_by_its_rows(void **state)
{
    (void)state;
    for (size_t first = 0; first < 2; first++) {
        sample all = {.max_count = 4000, .max_bytes = MIB}, parts[2] = {all, all};
        offer(&parts[0], 0, 50000);
        offer(&parts[1], 50000, 500000);
        sample_merge(&all, &parts[first]);
        sample_merge(&all, &parts[1 - first]);
        assert_in_range(estimate(&all, 50000, 1), 40000, 60000);
        assert_in_range(estimate(&all, UINT64_MAX, 1), 450000, 550000);
        sample_free(&all);
        sample_free(&parts[0]);
        sample_free(&parts[1]);
    }
}

static void tallies_add_up_and_keep_ten_thousand_keys(void **state)
{
    (void)state;
    tally all, one;
    tally_init(&all, 3, 2 * MIB);
    tally_init(&one, 3, 2 * MIB);
    one.tables[2] = (table_tally){.rows = 5, .skipped = 3, .rejected = 2, .untagged = 1};
    one.joins[1].unmatched[SIDE_RIGHT] = 5000;
    offer(&one.joins[1].unmatched_keys[SIDE_RIGHT], 0, 5000);
    tally_add(&all, &one);
    tally_add(&all, &one);
    table_tally tables = tally_all_tables(&all);
    assert_memory_equal(&tables, (&(table_tally){.rows = 10, .skipped = 6, .rejected = 4, .untagged = 2}),
                        sizeof tables);
    assert_int_equal(all.joins[1].unmatched[SIDE_RIGHT], 10000);
    assert_int_equal(all.joins[1].unmatched_keys[SIDE_RIGHT].count, 10000);
    tally_free(&all);
    tally_free(&one);
}

static void add_heavy_key(tally *into, const char *key, uint64_t build_rows, uint64_t probe_rows)
{
    tally one;
    tally_init(&one, 2, KIB);
    one.joins[0].heaviest = (heavy_key){bytes_copy(span_of(key)), {build_rows, probe_rows}, SIDE_LEFT};
    tally_add(into, &one);
    tally_free(&one);
}

static void a_heavy_key_adds_only_its_probe_rows(void **state)
{
    (void)state;
    tally all;
    tally_init(&all, 2, KIB);
    const heavy_key *heaviest = &all.joins[0].heaviest;
    add_heavy_key(&all, "hot", 10, 30);
    add_heavy_key(&all, "hot", 10, 20);
    add_heavy_key(&all, "mild", 20, 20);
    assert_string_equal((const char *)heaviest->key.data, "hot");
    assert_int_equal(heaviest->rows[SIDE_LEFT], 10);
    assert_int_equal(heaviest->rows[SIDE_RIGHT], 50);
    add_heavy_key(&all, "hotter", 30, 20);
    assert_string_equal((const char *)heaviest->key.data, "hotter");
    tally_free(&all);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sample_is_bounded_and_even),
        cmocka_unit_test(long_keys_are_cut_and_count_against_the_bytes),
        cmocka_unit_test(merging_weighs_each_sample_by_its_rows),
        cmocka_unit_test(tallies_add_up_and_keep_ten_thousand_keys),
        cmocka_unit_test(a_heavy_key_adds_only_its_probe_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
