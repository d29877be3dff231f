#include "common/base/bytes.h"
#include "master/cluster/bottleneck.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define GIB (1024 * MIB)

static void the_master_is_blamed_only_while_workers_wait_for_it(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        job_load load; /* seconds; sent, received; the master's CPUs, busy; the workers', busy; link full */
        bottleneck expected;
    } cases[] = {
        {"all its CPUs", {10, GIB, GIB, 4, 3.5, 64, 8, 0}, BOTTLENECK_MASTER_CPU},
        {"a part of a CPU", {10, GIB, GIB, 0.1, 0.09, 4, 0.2, 0}, BOTTLENECK_MASTER_CPU},
        {"one thread", {10, GIB, 0, 16, 1.1, 64, 0.9, 0}, BOTTLENECK_MASTER_CPU},
        {"output alone", {10, 0, GIB, 1, 1, 64, 2, 0}, BOTTLENECK_MASTER_CPU},
        {"CPU before network", {10, GIB, GIB, 1, 1, 64, 2, 9}, BOTTLENECK_MASTER_CPU},
        {"full links", {10, GIB, GIB, 4, 0.3, 64, 1, 6}, BOTTLENECK_MASTER_NETWORK},
        {"links that were full for a while", {10, GIB, GIB, 4, 0.3, 64, 1, 4}, BOTTLENECK_ELSEWHERE},
        {"CPUs to spare, and workers that do more", {10, GIB, GIB, 16, 2, 64, 20, 0}, BOTTLENECK_ELSEWHERE},
        {"busy workers", {10, GIB, GIB, 1, 1, 4, 2.1, 0}, BOTTLENECK_ELSEWHERE},
        {"busy workers behind full links", {10, GIB, GIB, 4, 0.3, 4, 3, 9}, BOTTLENECK_ELSEWHERE},
        {"a slow reader or producer", {10, GIB, GIB, 4, 0.1, 64, 0.05, 0}, BOTTLENECK_ELSEWHERE},
        {"a slow reader and a small master", {10, GIB, GIB, 0.1, 0.05, 4, 0.1, 0}, BOTTLENECK_ELSEWHERE},
        {"a short job", {1.9, GIB, GIB, 1, 1, 64, 1, 1.9}, BOTTLENECK_ELSEWHERE},
        {"little traffic", {10, 15 * MIB, 16 * MIB, 1, 1, 64, 1, 9}, BOTTLENECK_ELSEWHERE},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (bottleneck_find(&cases[i].load) != cases[i].expected)
            fail_msg("%s: found %d", cases[i].name, (int)bottleneck_find(&cases[i].load));
}

static void the_advice_names_what_would_take_most_traffic_off_it(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        uint64_t sent_bytes, received_bytes;
        avoidable_traffic avoidable;
        const char *advice;
    } cases[] = {
        {"both ways", GIB, GIB, {GIB, true}, "read the input and write the output:"},
        {"few rows out", GIB, MIB, {GIB, true}, "workers read the input: add --shared-storage, with"},
        {"workers read", MIB, GIB, {0, true}, "workers write the output: add --shared-storage and -o DIR/"},
        {"a pipe, and more out", GIB, 2 * GIB, {MIB, true}, "workers write the output:"},
        {"an estimate too high", MIB, GIB, {GIB, true}, "workers write the output:"},
        {"a pipe, and less out", 2 * GIB, GIB, {MIB, true}, "CPUs; join on this machine alone"},
        {"side files", MIB, GIB, {0, false}, "CPUs; join on this machine alone"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        job_load load = {10, cases[i].sent_bytes, cases[i].received_bytes, 1, 1, 64, 1.5, 0};
        char *text = bottleneck_describe(BOTTLENECK_MASTER_CPU, &load, cases[i].avoidable);
        if (!strstr(text, cases[i].advice))
            fail_msg("%s: %s", cases[i].name, text);
        free(text);
    }
}

static void the_warning_offers_one_machine_only_if_that_is_quicker(void **state)
{
    (void)state;
    static const struct {
        job_load load;
        const char *text;
    } cases[] = {
        {{10, GIB, GIB, 0.5, 0.48, 8, 0.8, 0},
         "this master limits the job: it kept 0.48 of its 0.5 CPUs busy, while the workers used 10% of their "
         "CPUs; join on this machine alone, with --workers local"},
        {{10, GIB, GIB, 0.5, 0.48, 8, 2, 0},
         "this master limits the job: it kept 0.48 of its 0.5 CPUs busy, while the workers used 25% of their "
         "CPUs; run the master on a faster machine"},
        {{10, GIB, GIB, 4, 0.2, 8, 2, 9},
         "this master limits the job: its network links to the workers were full for 90% of the time, while "
         "the workers used 25% of their CPUs; join on this machine alone, with --workers local"},
        {{10, GIB, GIB, 1, 0.2, 8, 2, 9},
         "this master limits the job: its network links to the workers were full for 90% of the time, while "
         "the workers used 25% of their CPUs; run the master on a faster network"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const job_load *load = &cases[i].load;
        char *text = bottleneck_describe(bottleneck_find(load), load, (avoidable_traffic){0});
        assert_string_equal(text, cases[i].text);
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_master_is_blamed_only_while_workers_wait_for_it),
        cmocka_unit_test(the_advice_names_what_would_take_most_traffic_off_it),
        cmocka_unit_test(the_warning_offers_one_machine_only_if_that_is_quicker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
