#include "worker/join/join.h"

#include "tests/unit/stage_fixture.h"
#include "worker/store/batcher.h"

static batcher batchers[2];

static bool keep_here(void *stage, side which, selection records, const uint16_t *partitions)
{
    static const uint16_t only_one[GROUP_ROWS];
    (void)stage, (void)partitions;
    return batcher_add(&batchers[which], records, only_one);
}

/* Each side's records wait in a store, and are then joined as one partition. */
static bool join(const char *left, const char *right)
{
    store_pool *pool = store_pool_new(MIB, ".");
    tally samples;
    tally_init(&samples, 2, KIB);
    join_state shared;
    join_state_init(&shared, &plan, 0, pool, samples.joins, NULL);
    assert_true(
        replica_lay_out(&shared.copies, shared.plan, &(part_size){0}, (span){&(uint8_t){false}, 1}, 0));
    joiner stage;
    joiner_init(&stage, &context, &shared,
                (join_sinks){{NULL, keep_here}, {.take = write_down_rows}, {NULL, write_down_lines}});
    store *stores[2];
    for (side which = SIDE_LEFT; which <= SIDE_RIGHT; which++) {
        stores[which] = store_new(pool, 1, &shared.spilled_bytes);
        batcher_open(&batchers[which], &context,
                     (batch_route){.own = stores[which], .partitions = 1, .which = which});
        assert_true(give_records(join_sink(&stage, which), joiner_width(&stage, which),
                                 which == SIDE_LEFT ? left : right));
        assert_true(batcher_finish(&batchers[which]));
        batcher_free(&batchers[which]);
        store_seal(stores[which]);
    }
    bool ok = reducer_finish_partition(&stage, 0, stores, 0);
    store_free(stores[SIDE_LEFT]);
    store_free(stores[SIDE_RIGHT]);
    joiner_free(&stage);
    join_state_free(&shared);
    tally_free(&samples);
    store_pool_free(pool);
    return ok;
}

static void assert_rows(size_t count, const char *const *expected)
{
    size_t size = 0;
    for (size_t i = 0; i < count; size += strlen(expected[i++]))
        assert_non_null(strstr(text_of(&results), expected[i]));
    assert_int_equal(results.size, size);
}

static void a_left_join_gives_pairs_and_lone_rows(void **state)
{
    (void)state;
    begin_job("--on id --how left --unmatched-right lone");
    assert_true(join("1|1,p;2|2,q;|,r;", "1|s|1,s;1|t|1,t;3|u|3,u;"));
    assert_rows(4, (const char *[]){"1,p,s\n", "1,p,t\n", "2,q,\n", ",r,\n"});
    assert_string_equal(text_of(&side_lines), "2:3,u;");
    const join_tally *counts = context.counts.joins;
    assert_true(counts->matched[SIDE_LEFT] == 1 && counts->matched[SIDE_RIGHT] == 2 &&
                counts->null_keys[SIDE_LEFT] == 1);
    end_job();
}

static void a_repeat_fails_validation(void **state)
{
    (void)state;
    begin_job("--on id --validate m:1");
    assert_false(join("1|1,p;", "7|s;7|t;"));
    assert_failure(&context.why, STATUS_INPUT, "the right side has the key '7' more than once");
    end_job();
}

static void a_partition_that_does_not_fit_is_split_and_one_key_goes_in_blocks(void **state)
{
    (void)state;
    bytes left = {0}, right = {0};
    for (int row = 0; row < 20000; row++) {
        bytes_printf(&left, "%d|%d,p;", row % 2 ? row : 0, row);
        bytes_printf(&right, "%d;", row % 4 == 1 ? row : 0);
    }
    begin_job("--on id --how semi");
    limits.table_bytes = 128 * KIB;
    assert_true(join(text_of(&left), text_of(&right)));
    const join_tally *counts = context.counts.joins;
    assert_true(counts->splits && counts->blocks > 1);
    assert_true(counts->rows_out == 15000 && counts->unmatched[SIDE_LEFT] == 5000);
    assert_true(strstr(text_of(&results), "19997,p\n") && !strstr(text_of(&results), "19999,p\n"));
    bytes_free(&left);
    bytes_free(&right);
    end_job();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(a_left_join_gives_pairs_and_lone_rows),
        SANDBOXED(a_repeat_fails_validation),
        SANDBOXED(a_partition_that_does_not_fit_is_split_and_one_key_goes_in_blocks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
