#include "master/explain/explain.h"

#include "master/explain/console.h"
#include "master/explain/near_miss.h"
#include "master/explain/progress_line.h"
#include "master/explain/summary.h"

#include <jansson.h>
#include <poll.h>
#include <pty.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { IGNORE_CASE = 1, NORMALIZE = 2, TRIM = 4, NUMERIC = 8 };

/* A two-table join, and standard error while it is caught. */
static join_plan joins[2];
static job plan;
static explainer labels;
static outcome result;
static join_tally *counts;
static bytes said;
static int real_stderr, caught;

static int set_up(void **state)
{
    (void)state;
    joins[0] = joins[1] = (join_plan){.key_parts = 1, .pair.field_count = 2, .build = SIDE_RIGHT};
    plan = (job){.table_count = 2, .joins = joins, .join_count = 1};
    labels = (explainer){
        .plan = &plan, .table_names = {"orders.csv", "customers.csv", "days.csv"}, .key_names = {"id"}};
    result = (outcome){.seconds = 0.004};
    tally_init(&result.counts, 2, 4 * MIB);
    counts = &result.counts.joins[0];
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    tally_free(&result.counts);
    bytes_free(&said);
    return 0;
}

static void catch_console(verbosity level, bool terminal)
{
    int ends[2];
    assert_int_equal(
        terminal ? openpty(&ends[0], &ends[1], NULL, NULL, &(struct winsize){.ws_col = 60}) : pipe(ends), 0);
    caught = ends[0];
    real_stderr = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    close(ends[1]);
    console_open(level);
}

static const char *release_console(void)
{
    console_close();
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    said.size = 0;
    for (ssize_t size; (size = read(caught, bytes_reserve(&said, KIB), KIB)) > 0;)
        said.size += (size_t)size;
    bytes_grew(&said, 0);
    close(caught);
    return (const char *)said.data;
}

static const char *explained(verbosity level)
{
    catch_console(level, false);
    explain_warnings(&labels, &result.counts);
    explain_summary(&labels, &result);
    return release_console();
}

static void assert_says(const char *text, const char *wanted)
{
    if (!strstr(text, wanted))
        fail_msg("no \"%s\" in:\n%s", wanted, text);
}

/* Counts rows as a worker does; their keys are `format` with each number from `from` up to `to`. */
static void add_rows(side which, bool matched, const char *format, int from, int to)
{
    result.counts.tables[which].rows += (uint64_t)(to - from);
    (matched ? counts->matched : counts->unmatched)[which] += (uint64_t)(to - from);
    sample *keys = matched ? &counts->matched_keys : &counts->unmatched_keys[which];
    for (int row = from; row < to && (!matched || which == SIDE_RIGHT); row++) {
        char key[2 * SAMPLE_KEY_BYTES];
        snprintf(key, sizeof key, format, row);
        row += (int)sample_add(keys, span_of(key));
    }
}

static void add_matches(const char *format, int count)
{
    add_rows(SIDE_LEFT, true, format, 0, count);
    add_rows(SIDE_RIGHT, true, format, 0, count);
    result.rows_out = counts->rows_out += (uint64_t)count;
}

static void keys_that_simply_differ_are_clean(void **state)
{
    (void)state;
    add_matches("%d", 5);
    add_rows(SIDE_LEFT, false, "a%d", 0, 100);
    add_rows(SIDE_RIGHT, false, "b%d", 0, 100);
    /* Trimmed, these are null; and these differ only past the cut. */
    add_rows(SIDE_LEFT, false, "\t", 0, 1);
    add_rows(SIDE_RIGHT, false, "\u00a0", 0, 1);
    add_rows(SIDE_LEFT, false, "X%01500d", 1, 2);
    add_rows(SIDE_RIGHT, false, "x%01500d", 2, 3);
    assert_string_equal(explained(VERBOSITY_NORMAL), "");
}

static void each_near_miss_gets_its_least_options(void **state)
{
    (void)state;
    add_matches("%d", 9000);
    add_rows(SIDE_LEFT, false, "0%d", 0, 900);
    add_rows(SIDE_LEFT, false, "Oslo%d", 0, 3);
    add_rows(SIDE_RIGHT, false, "OSLO%d\t", 0, 3);
    add_rows(SIDE_RIGHT, false, "OSLO%d", 0, 2);
    add_rows(SIDE_LEFT, false, "Malmo\u0308", 0, 1);
    add_rows(SIDE_RIGHT, false, "Malm\u00f6", 0, 1);
    add_rows(SIDE_RIGHT, false, "%d\u00a0", 1000, 1004);
    const uint64_t expected[NEAR_MISS_SETS] = {
        [NUMERIC] = 900, [IGNORE_CASE] = 2, [IGNORE_CASE | TRIM] = 3, [NORMALIZE] = 1, [TRIM] = 4};
    near_miss found[NEAR_MISS_SETS];
    near_miss_find(&plan.keys, joins, counts, found);
    for (size_t set = 0; set < NEAR_MISS_SETS; set++)
        assert_int_equal(found[set].rows, expected[set]);
    const char *text = explained(VERBOSITY_NORMAL);
    assert_says(text, "900 unmatched rows of orders.csv would match with --numeric\n  For example, '00' is "
                      "'0' in customers.csv");
    assert_says(text, "rows of customers.csv would match with --ignore-case --trim\n");
    assert_says(text, "'1000\\u00a0'");
    assert_string_equal(explained(VERBOSITY_QUIET), "");
}

static void near_misses_of_large_tables_are_estimated(void **state)
{
    (void)state;
    add_matches("%d", 1000000);
    add_rows(SIDE_LEFT, false, "00%d", 0, 300000);
    add_rows(SIDE_LEFT, false, "x%d", 0, 300000);
    near_miss found[NEAR_MISS_SETS];
    near_miss_find(&plan.keys, joins, counts, found);
    assert_in_range(found[NUMERIC].rows, 150000, 599999);
}

static void no_match_shows_keys_of_both_tables(void **state)
{
    (void)state;
    add_rows(SIDE_LEFT, false, "north\033", 0, 3);
    assert_string_equal(explained(VERBOSITY_NORMAL), "");
    add_rows(SIDE_RIGHT, false, "%d", 17, 99);
    assert_says(explained(VERBOSITY_NORMAL),
                "orders.csv has 'north\\x1b'; customers.csv has '17', '18', '19', '20', '21', ...\n");
}

static void null_words_and_dropped_rows_are_counted(void **state)
{
    (void)state;
    counts->null_word_rows[2] = 1200;
    result.counts.tables[0] = (table_tally){.skipped = 9, .untagged = 4, .rejected = 1};
    labels.rejects_path = "bad\n.txt";
    const char *text = explained(VERBOSITY_NORMAL);
    assert_says(text, "1,200 pairs");
    assert_says(text, "--null NA");
    assert_says(text, "skipped 4 lines");
    assert_says(text, "1 bad row; see bad\\n.txt");
}

static void a_heavy_key_is_named_once(void **state)
{
    (void)state;
    counts->heaviest = (heavy_key){bytes_copy(span_of("unknown")), {400, 400}, SIDE_RIGHT};
    counts->rows_out = 320000;
    assert_string_equal(explained(VERBOSITY_NORMAL), "");
    counts->rows_out--;
    catch_console(VERBOSITY_NORMAL, false);
    explain_heavy_key(&labels, 0, &counts->heaviest, counts->rows_out);
    assert_string_equal(release_console(), "");
    assert_says(explained(VERBOSITY_NORMAL), "'unknown' makes 160,000 rows: it is in 400 rows");

    labels.warned_of_heavy_key[0] = false;
    counts->heaviest.rows[SIDE_LEFT] = 40000;
    catch_console(VERBOSITY_NORMAL, false);
    explain_heavy_key(&labels, 0, &counts->heaviest, counts->rows_out);
    assert_says(release_console(), "16,000,000 rows so far");
    assert_string_equal(explained(VERBOSITY_NORMAL), "");
}

static void the_summary_never_rounds_to_all_or_none(void **state)
{
    (void)state;
    add_matches("%d", 100000);
    add_rows(SIDE_LEFT, false, "lonely", 0, 1);
    result.counts.tables[1].rows += counts->unmatched[SIDE_RIGHT] = counts->null_keys[SIDE_RIGHT] = 900000000;
    summary_write(&labels, &result, &(style){.columns = 60}, &said);
    assert_string_equal((const char *)said.data,
                        "Join on id\n"
                        "  orders.csv         100,001 rows  #########- >99.9% matched\n"
                        "    1 unmatched: 'lonely'\n"
                        "  customers.csv  900,100,000 rows  #---------  <0.1% matched\n"
                        "    900,000,000 unmatched (900,000,000 null)\n"
                        "Wrote 100,000 rows in 4 ms\n");
}

static void assert_fits(const char *lines, size_t columns)
{
    char *copy = string_printf("%s", lines), *rest = copy;
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (text_columns(line) > columns)
            fail_msg("over %zu columns: %s", columns, line);
    free(copy);
}

static worker_outcome workers[] = {{"node-1.rack-12.cluster.example:7437", false, 900, 5},
                                   {"\xff\"", true, 100, 2}};

static void chains_and_workers_fit_the_terminal(void **state)
{
    (void)state;
    tally_free(&result.counts);
    tally_init(&result.counts, 3, MIB);
    counts = &result.counts.joins[0];
    plan.join_count = 2;
    joins[1].key_parts = 0;
    labels.table_names[0] = "a/long/way/down/\u8ba2\u5355\u8ba2\u5355\u8ba2\u5355\u8ba2\u5355/orders.csv";
    result.workers = workers;
    result.worker_count = COUNT_OF(workers);
    add_matches("%d", 1000);
    add_rows(SIDE_LEFT, false, "\u4e2d\u6587%070d", 0, 9);
    add_rows(SIDE_RIGHT, false, "key-%d", 0, 500);
    progress now = {"joining", labels.table_names[0], 1200000000, 0.4, 12345678};
    for (size_t columns = 1; columns <= 120; columns++) {
        style look = {.columns = columns, .unicode = true};
        said.size = 0;
        progress_line(&look, &now, 3, &said);
        assert_fits((const char *)said.data, columns - 1);
        bytes_append(&said, span_of("\n"));
        summary_write(&labels, &result, &look, &said);
        assert_fits((const char *)said.data, size_max(columns, 45));
    }
    const char *const facts[] = {"40%  1.2 GB  400 MB/s  5 s left", "Join 2 of every row", "join 1's result",
                                 "90.0% read", "lost"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        assert_says((const char *)said.data, facts[i]);
}

static void the_report_is_valid_json(void **state)
{
    (void)state;
    add_matches("%d", 7);
    add_rows(SIDE_RIGHT, false, "x", 0, 1);
    result.workers = workers;
    result.worker_count = COUNT_OF(workers);
    result.joins[0].broadcast = true;
    result.bytes_sent = (uint64_t)1 << 40;
    said = explain_report(&labels, &result);
    json_t *report = json_loads((const char *)said.data, 0, NULL), *first;
    json_int_t rows_out, rows, unmatched, sent;
    const char *placement, *build;
    int lost;
    assert_int_equal(json_unpack(report, "{sI s[o{sI}] s[{ss ss sI}] s[o{sb}] s{sI}}", "rows_out", &rows_out,
                                 "tables", &first, "rows", &rows, "joins", "plan", &placement, "build",
                                 &build, "unmatched_right", &unmatched, "workers", &first, "lost", &lost,
                                 "master", "bytes_sent", &sent),
                     0);
    assert_true(rows_out == 7 && rows == 8 && unmatched == 1 && lost && sent == (json_int_t)1 << 40);
    assert_string_equal(placement, "broadcast");
    assert_string_equal(build, "right");
    json_decref(report);
}

static void progress_is_erased_before_other_text(void **state)
{
    (void)state;
    setenv("TERM", "xterm", 1);
    setenv("NO_COLOR", "1", 1);
    catch_console(VERBOSITY_NORMAL, true);
    progress now = {.phase = "loading", .fraction = -1};
    for (int tries = 0; tries < 1000 && poll(&(struct pollfd){caught, POLLIN, 0}, 1, 10) == 0; tries++)
        console_progress(&now);
    console_warn("first");
    console_before_rows(STDERR_FILENO);
    console_progress(&now);
    assert_says(release_console(), "\rloading\033[K\r\033[Kmtjoin: warning: first\r\n");
    assert_int_equal(said.data[said.size - 1], '\n');
}

static void color_needs_a_terminal_that_takes_it(void **state)
{
    (void)state;
    add_matches("%d", 1);
    const char *const terminals[] = {"xterm", "dumb"};
    unsetenv("NO_COLOR");
    setenv("LC_ALL", "C", 1);
    for (size_t i = 0; i < COUNT_OF(terminals); i++) {
        setenv("TERM", terminals[i], 1);
        catch_console(VERBOSITY_NORMAL, true);
        explain_warnings(&labels, &result.counts);
        explain_summary(&labels, &result);
        const char *text = release_console();
        assert_says(text, "######");
        assert_int_equal(strchr(text, '\033') != NULL, i == 0);
    }
    assert_says(explained(VERBOSITY_VERBOSE), "100% matched");
}

#define JOIN_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOIN_TEST(keys_that_simply_differ_are_clean),
        JOIN_TEST(each_near_miss_gets_its_least_options),
        JOIN_TEST(near_misses_of_large_tables_are_estimated),
        JOIN_TEST(no_match_shows_keys_of_both_tables),
        JOIN_TEST(null_words_and_dropped_rows_are_counted),
        JOIN_TEST(a_heavy_key_is_named_once),
        JOIN_TEST(the_summary_never_rounds_to_all_or_none),
        JOIN_TEST(chains_and_workers_fit_the_terminal),
        JOIN_TEST(the_report_is_valid_json),
        JOIN_TEST(progress_is_erased_before_other_text),
        JOIN_TEST(color_needs_a_terminal_that_takes_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
