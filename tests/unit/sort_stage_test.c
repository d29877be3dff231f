#include "worker/sort/sorter.h"

#include "tests/unit/stage_fixture.h"
#include "worker/sort/key_sort.h"
#include "worker/stage/ranking.h"

enum { ROWS = 30011, RANGES = 3 };

static bool keep_here(void *stage, side which, selection rows, const uint16_t *ranges)
{
    (void)which;
    return batcher_add(stage, rows, ranges);
}

static void sort_rows(size_t table_bytes)
{
    bytes given = {0}, expected = {0};
    for (int row = 0; row < ROWS; row++) {
        bytes_printf(&given, "%05d|row %d\n;", row * 7919 % ROWS, row * 7919 % ROWS);
        bytes_printf(&expected, "row %d\n", row);
    }
    limits.table_bytes = table_bytes;
    store_pool *pool = store_pool_new(MIB, ".");
    sort_state shared;
    sort_state_init(&shared, pool, 256, 64 * KIB);
    batcher spread;
    sorter stage = {&context, &shared, {&spread, keep_here}, .out = {.take = write_down_rows}};
    assert_true(give_records(sorter_sink(&stage), RESULT_FIELDS, text_of(&given)) && sorter_flush(&stage));

    sort_state_choose_ranges(&shared, &shared.keys, RANGES, false);
    store *ranges = store_new(pool, RANGES, &shared.spilled_bytes);
    batcher_open(&spread, &context, (batch_route){.own = ranges, .partitions = RANGES});
    for (bool is_over = false; !is_over;)
        assert_true(sorter_spread_some(&stage, &is_over));
    assert_true(batcher_finish(&spread));
    store_seal(ranges);

    for (size_t range = 0; range < RANGES; range++) {
        assert_in_range(store_size(ranges, range).records, ROWS / RANGES / 2, ROWS / RANGES * 2);
        assert_true(sorter_sort_range(&stage, ranges, range, false));
    }
    assert_true(span_equal(bytes_span(&results), bytes_span(&expected)));
    batcher_free(&spread);
    store_free(ranges);
    sort_state_free(&shared);
    store_pool_free(pool);
    bytes_free(&given);
    bytes_free(&expected);
}

static void ranges_in_turn_are_the_rows_in_order(void **state)
{
    (void)state;
    begin_job("--on id --order key");
    sort_rows(4 * MIB);
    assert_int_equal(context.counts.sort_splits, 0);
    end_job();
}

static void a_range_that_does_not_fit_is_divided_again(void **state)
{
    (void)state;
    begin_job("--on id --order key");
    sort_rows(128 * KIB);
    assert_true(context.counts.sort_splits >= RANGES);
    end_job();
}

static void sort_ranked(uint64_t ranks, uint64_t position_step)
{
    static uint8_t text[ROWS * RANKED_KEY_BYTES + SLACK_BYTES];
    static sort_entry entries[ROWS], spare[ROWS];
    for (uint32_t row = 0; row < ROWS; row++) {
        uint8_t *key = text + (size_t)row * RANKED_KEY_BYTES;
        uint64_t mixed = (uint64_t)row * 7919 % ROWS;
        store_u64(key, __builtin_bswap64((UINT32_MAX - mixed / 4 * 104729 % ranks) << 32));
        store_u64(key + RANKED_KEY_BYTES - sizeof mixed, __builtin_bswap64(mixed));
        store_u64(key + RANK_BYTES, __builtin_bswap64((row % 50 ? row : mixed) / 2 * position_step));
        entries[row] = (sort_entry){0, row * RANKED_KEY_BYTES, RANKED_KEY_BYTES};
    }
    const sort_entry *sorted = key_sort_ranked(text, entries, spare, ROWS);
    for (size_t i = 1; i < ROWS; i++)
        assert_true(memcmp(text + sorted[i - 1].key_at, text + sorted[i].key_at, RANKED_KEY_BYTES) < 0);
}

static void ranked_keys_are_sorted_however_far_apart(void **state)
{
    (void)state;
    static const uint64_t ranks[] = {1, 100, 8192, 8193, 1000000, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        for (int shift = 0; shift <= 48; shift += 24)
            sort_ranked(ranks[i], (uint64_t)1 << shift);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(ranges_in_turn_are_the_rows_in_order),
        SANDBOXED(a_range_that_does_not_fit_is_divided_again),
        cmocka_unit_test(ranked_keys_are_sorted_however_far_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
