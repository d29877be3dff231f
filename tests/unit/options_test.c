#include "tests/unit/command_line.h"

static master_options options;

static void parse(const char *arguments)
{
    failure why = {0};
    master_options_free(&options);
    parse_master(arguments, &options, &why);
    assert_string_equal(why.text, "");
}

static void refuse(const char *arguments, exit_status status, const char *words)
{
    failure why = {0};
    master_options_free(&options);
    assert_false(parse_master(arguments, &options, &why));
    assert_failure(&why, status, words);
}

static void defaults_are_resolved(void **state)
{
    (void)state;
    unsetenv("TMPDIR");
    parse("a b c");
    assert_true(options.job.tagged && options.job.table_count == 2 && options.job.path_count == 3);
    assert_int_equal(options.job.output.order, ORDER_KEY);
    assert_string_equal(options.shared.temp_dir, "/var/tmp");
    assert_true(options.shared.threads >= 1 && options.shared.memory_bytes >= MIN_MEMORY_BYTES);
    assert_true(!options.cluster.workers && options.cluster.timeout_ms == 10000 &&
                options.means.chunk_bytes == 0);

    setenv("TMPDIR", "scratch", 1);
    setenv("MTJOIN_WORKERS", "one,two", 1);
    parse("- --on id -o - -- --odd");
    assert_true(!options.job.tagged && options.job.output.order == ORDER_ANY && !options.job.output.path);
    assert_string_equal(options.job.paths[1], "--odd");
    assert_string_equal(options.shared.temp_dir, "scratch");
    assert_string_equal(options.cluster.workers, "one,two");
    parse("a --workers local");
    assert_null(options.cluster.workers);
    unsetenv("MTJOIN_WORKERS");
}

static void numbers_take_units_and_fractions(void **state)
{
    (void)state;
    parse("a --memory 1.5G --chunk-size=4kib --worker-timeout .25 --threads 3 -iv");
    assert_int_equal(options.shared.memory_bytes, 1536 * MIB);
    assert_int_equal(options.means.chunk_bytes, 4096);
    assert_int_equal(options.cluster.timeout_ms, 250);
    assert_true(options.shared.threads == 3 && options.job.keys.ignore_case && options.verbose);
}

static void input_options_apply_to_all_or_to_one(void **state)
{
    (void)state;
    parse("--on id a b c -d tab --null NA --for 2 -d '\\x3a' --null - --quote none --for 3 --columns "
          "'x,\"y,z\"'");
    const input_options *inputs = options.job.inputs;
    assert_true(inputs[0].separator == '\t' && inputs[1].separator == ':' && inputs[2].separator == '\t');
    assert_true(inputs[0].nulls.count == 1 && inputs[1].nulls.count == 2 && inputs[2].nulls.count == 1);
    assert_true(inputs[1].no_quote && !inputs[2].no_quote && !inputs[1].no_header && inputs[2].no_header);
    assert_string_equal(text_of(&inputs[2].column_names[1]), "y,z");
}

static void joins_take_options_once_or_each(void **state)
{
    (void)state;
    parse("a b c d --how left --how cross --how semi --on 'k=id,n' --on '2.\"a=b\"=\"c,\"\"d\"' --validate "
          "m:1");
    const join_options *joins = options.job.joins;
    assert_true(joins[0].how == JOIN_LEFT && joins[1].how == JOIN_CROSS && joins[2].how == JOIN_SEMI);
    assert_true(joins[0].on[SIDE_LEFT].count == 2 && joins[1].on[SIDE_LEFT].count == 0);
    assert_string_equal(text_of(&joins[0].on[SIDE_RIGHT].names[0]), "id");
    assert_string_equal(text_of(&joins[0].on[SIDE_RIGHT].names[1]), "n");
    assert_string_equal(text_of(&joins[2].on[SIDE_LEFT].names[0]), "2.a=b");
    assert_string_equal(text_of(&joins[2].on[SIDE_RIGHT].names[0]), "c,\"d");
    assert_true(!joins[2].unique[SIDE_LEFT] && joins[2].unique[SIDE_RIGHT] && !joins[1].unique[SIDE_RIGHT]);
}

static void the_extension_sets_the_separator(void **state)
{
    (void)state;
    parse("a -o x.csv.gz");
    assert_true(options.job.output.has_separator && options.job.output.separator == ',');
    parse("a -o x.TSV");
    assert_true(options.job.output.has_separator && options.job.output.separator == '\t');
    parse("a -o x.csv --out-delimiter '|'");
    assert_int_equal(options.job.output.separator, '|');
    parse("a -o x.zst");
    assert_false(options.job.output.has_separator);
}

static void mistakes_are_usage_errors(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "no files"},
        {"a --fast", "unknown option --fast; --help"},
        {"a --ignore", "did you mean --ignore-case?"},
        {"a --thraeds=2", "did you mean --threads?"},
        {"a b -on id", "did you mean --on?"},
        {"a -z", "unknown option -z"},
        {"a --trim=yes", "--trim takes no value"},
        {"a --verbose=yes", "--verbose takes no value"},
        {"a -o", "--output needs a value"},
        {"a b --on --how left", "--on needs a value"},
        {"a -o ''", "is empty"},
        {"a --how natural", "inner, left, right, full, semi, anti, cross, diff or outer"},
        {"a --memory 31M", "at least 32M"},
        {"a --memory 1e9", "a size such as"},
        {"a --memory 99999999999999999999T", "at most"},
        {"a --threads 1.5", "whole number"},
        {"a --threads -1", "whole number"},
        {"a --chunk-size 0", "at least 1"},
        {"a --on id", "two tables"},
        {"- - --on id", "only once"},
        {"a b --on id --on x", "--on a,b"},
        {"a b c d --on id --on x", "2 times for 3 joins"},
        {"a b --on id --how left --how full", "--how is given 2 times"},
        {"a b --on id --how cross", "takes no --on"},
        {"a b c --how cross --how left", "needs --on"},
        {"a b --how cross --validate 1:m", "no key"},
        {"a b --on id,", "name is missing"},
        {"a b --on a=b=c", "LEFT=RIGHT"},
        {"a b --on '\"id'", "never closes"},
        {"a b --on id --for 3", "--for 3"},
        {"a b --on id -d abcdefghi", "1 to 8 bytes"},
        {"a b --on id -d '\\x0a'", "line break"},
        {"a b --on id -d '\"'", "same as the quote"},
        {"a b --no-header", "without --on"},
        {"a b c --on id --unmatched-left l", "two tables"},
        {"a -o x --report ./x", "both go to x"},
        {"a --report -", "standard output"},
        {"a -v -q", "not both"},
        {"--status", "needs --workers"},
        {"a --insecure --secret-file s", "no secret"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        refuse(cases[i][0], STATUS_USAGE, cases[i][1]);
}

static void too_many_tables_is_bad_input(void **state)
{
    (void)state;
    bytes line = bytes_copy(span_of("--on id"));
    for (size_t i = 0; i < MAX_TABLES; i++)
        bytes_printf(&line, " t%zu", i);
    parse(text_of(&line));
    bytes_printf(&line, " more");
    refuse(text_of(&line), STATUS_INPUT, "limit of 64");
    bytes_free(&line);
}

static bool parse_worker(const char *arguments, worker_options *worker, failure *why)
{
    const wordexp_t *words = command_words(arguments);
    worker_options_free(worker);
    return worker_options_parse((int)words->we_wordc, words->we_wordv, worker, why);
}

static void the_worker_has_its_own_options(void **state)
{
    (void)state;
    worker_options worker = {0};
    failure why;
    assert_true(parse_worker("--listen 0 --data-dir a --data-dir b --insecure --memory 64M", &worker, &why));
    assert_string_equal(worker.listen, "0");
    assert_true(worker.data_dir_count == 2 && worker.shared.insecure &&
                worker.shared.memory_bytes == 64 * MIB);
    assert_false(parse_worker("7500", &worker, &why));
    assert_failure(&why, STATUS_USAGE, "--listen");
    assert_false(parse_worker("--on id", &worker, &why));
    assert_failure(&why, STATUS_USAGE, "unknown option --on");
    worker_options_free(&worker);
}

static void help_leads_with_examples_and_fits_a_terminal(void **state)
{
    (void)state;
    parse("--help");
    assert_true(options.shared.help);
    const flag_program *programs[] = {&master_program, &worker_program};
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        char *text;
        size_t size;
        FILE *stream = open_memstream(&text, &size);
        flags_print_help(programs[i], true, stream);
        assert_int_equal(fclose(stream), 0);
        assert_true(strstr(text, "Examples:") && strstr(text, "Examples:") < strstr(text, "--memory SIZE"));
        for (char *rest = text; rest;)
            assert_in_range(strlen(strsep(&rest, "\n")), 0, 80);
        free(text);
    }
}

int main(void)
{
    unsetenv("MTJOIN_WORKERS");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_resolved),
        cmocka_unit_test(numbers_take_units_and_fractions),
        cmocka_unit_test(input_options_apply_to_all_or_to_one),
        cmocka_unit_test(joins_take_options_once_or_each),
        cmocka_unit_test(the_extension_sets_the_separator),
        SANDBOXED(mistakes_are_usage_errors),
        cmocka_unit_test(too_many_tables_is_bad_input),
        cmocka_unit_test(the_worker_has_its_own_options),
        cmocka_unit_test(help_leads_with_examples_and_fits_a_terminal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
