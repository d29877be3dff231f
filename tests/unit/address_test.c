#include "proto/wire/address.h"

#include "tests/unit/sandbox.h"

static void reads_listening_addresses(void **state)
{
    (void)state;
    const struct {
        const char *text;
        bool loopback;
        const char *expected;
    } cases[] = {
        {NULL, false, "*:7437"},
        {NULL, true, "127.0.0.1:7437"},
        {"0", false, "*:0"},
        {":80", true, "127.0.0.1:80"},
        {"*:80", true, "*:80"},
        {"[::1]:65535", false, "[::1]:65535"},
        {"localhost:0", false, "127.0.0.1:0"},
        {"127.0.0.2", false, "127.0.0.2:7437"},
    };
    address where;
    failure why;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(address_for_listening(cases[i].text, cases[i].loopback, &where, &why));
        assert_string_equal(address_show(&where).text, cases[i].expected);
    }
    const char *wrong[] = {"", "65536", "-1", "::1", "localhost:", "localhost:http", "[::1"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(address_for_listening(wrong[i], false, &where, &why));
        assert_failure(&why, STATUS_USAGE, "--listen");
    }
}

static void assert_workers(const char *text, const char *expected)
{
    worker_address *workers;
    size_t count;
    failure why;
    bytes listed = {0};
    assert_true(address_list_workers(text, &workers, &count, &why));
    for (size_t i = 0; i < count; i++) {
        assert_true(workers[i].resolved);
        bytes_printf(&listed, "%s%s", i ? " " : "", address_show(&workers[i].where).text);
    }
    assert_string_equal(listed.data, expected);
    bytes_free(&listed);
    address_list_free(workers, count);
}

static void assert_refused(const char *text, const char *words)
{
    worker_address *workers;
    size_t count;
    failure why;
    assert_false(address_list_workers(text, &workers, &count, &why));
    assert_failure(&why, STATUS_USAGE, words);
}

static void lists_workers_once_each(void **state)
{
    (void)state;
    assert_workers("127.0.0.1, [::1]:9,127.0.0.1:7437,[0::1]:9,", "127.0.0.1:7437 [::1]:9");
    assert_workers("127.0.0.1:9,[::1]:9,localhost:9", "127.0.0.1:9 [::1]:9");
    put_file("list", "# rack, one\r\n127.0.0.1:1\r\n\r\n 127.0.0.1:2,127.0.0.1:3 # spare\r\n127.0.0.1:4");
    assert_workers("@list", "127.0.0.1:1 127.0.0.1:2 127.0.0.1:3 127.0.0.1:4");
    put_file("list", "\xef\xbb\xbf[::1]:9\r\n");
    assert_workers("@list", "[::1]:9");
}

static void keeps_the_name_as_given(void **state)
{
    (void)state;
    worker_address *workers;
    size_t count;
    failure why;
    assert_true(address_list_workers("localhost:9", &workers, &count, &why));
    assert_memory_equal(workers[0].name, "localhost:9", strlen("localhost:9"));
    address_list_free(workers, count);
}

static void refuses_bad_lists(void **state)
{
    (void)state;
    const char *wrong[] = {"",
                           ",",
                           "7437",
                           ":7437",
                           "*",
                           "127.0.0.1:0",
                           "127.0.0.1:65536",
                           "127.0.0.1:+1",
                           "127.0.0.256",
                           "[::1]9",
                           "[localhost]",
                           "[]",
                           "local host",
                           "tcp://localhost:1",
                           "localhost]"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_refused(wrong[i], "--workers");
    assert_refused("::1", "brackets");
    assert_refused("@absent", "cannot read absent");
    put_file("list", "127.0.0.1\n\n127.0.0.1:\x1b\n");
    assert_refused("@list", "list:3: '127.0.0.1:\\x1b'");
    put_file("list", "# nobody\n");
    assert_refused("@list", "names no worker");
    bytes many = {0};
    for (int port = 1; port <= MAX_WORKERS + 1; port++)
        bytes_printf(&many, "127.0.0.1:%d,", port);
    assert_refused((const char *)many.data, "1024");
    bytes_free(&many);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_listening_addresses),
        SANDBOXED(lists_workers_once_each),
        cmocka_unit_test(keeps_the_name_as_given),
        SANDBOXED(refuses_bad_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
