#include "worker/sort/sorter.h"

#include "tests/unit/stage_fixture.h"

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

    sort_state_choose_ranges(&shared, &shared.keys, RANGES);
    store *ranges = store_new(pool, RANGES, &shared.spilled_bytes);
    batcher_open(&spread, &context, (batch_route){.own = ranges, .partitions = RANGES});
    for (bool is_over = false; !is_over;)
        assert_true(sorter_spread_some(&stage, &is_over));
    assert_true(batcher_finish(&spread));
    store_seal(ranges);

    for (size_t range = 0; range < RANGES; range++) {
        assert_in_range(store_size(ranges, range).records, ROWS / RANGES / 2, ROWS / RANGES * 2);
        assert_true(sorter_sort_range(&stage, ranges, range));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(ranges_in_turn_are_the_rows_in_order),
        SANDBOXED(a_range_that_does_not_fit_is_divided_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
