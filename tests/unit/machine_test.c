#include "common/base/machine.h"
#include "tests/unit/sandbox.h"

#include <sched.h>

static void make_folders(const char *const *paths)
{
    for (; *paths; paths++)
        assert_int_equal(mkdir(*paths, 0700), 0);
}

static void assert_limits(uint64_t milli_cpus, uint64_t memory_bytes)
{
    machine_limits limits = machine_cgroup_limits("cgroup", "mountinfo");
    assert_int_equal(limits.milli_cpus, milli_cpus);
    assert_int_equal(limits.memory_bytes, memory_bytes);
}

static void version_2_takes_the_tightest_ancestor(void **state)
{
    (void)state;
    make_folders((const char *[]){"fs", "fs/pod", "fs/pod/job:1", NULL});
    put_file("cgroup", "0::/pod/job:1\n");
    put_file("mountinfo",
             "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n2 1 0:2 / fs rw shared:9 - cgroup2 cgroup2 rw\n");
    put_file("fs/pod/job:1/memory.max", "max\n");
    put_file("fs/pod/job:1/cpu.max", "max 100000\n");
    assert_limits(UINT64_MAX, UINT64_MAX);
    put_file("fs/pod/memory.max", "5000\n");
    put_file("fs/cpu.max", "250000 100000\n");
    assert_limits(2500, 5000);
    put_file("fs/pod/job:1/memory.high", "4000\n");
    put_file("fs/pod/job:1/cpu.max", "15000 100000\n");
    assert_limits(150, 4000);
}

static void version_1_reads_each_controller_from_its_mount(void **state)
{
    (void)state;
    make_folders((const char *[]){"cpu", "cpu/job", "memory", "memory/job", "memory/inner", NULL});
    put_file("cgroup", "3:cpu,cpuacct:/job\n2:memory:/docker/abc/inner\n1:name=systemd:/\n");
    put_file("mountinfo", "1 0 0:1 / cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                          "2 0 0:2 /docker/abc memory rw - cgroup cgroup rw,memory\n");
    put_file("cpu/cpu.cfs_quota_us", "-1\n");
    put_file("cpu/cpu.cfs_period_us", "100000\n");
    put_file("cpu/job/cpu.cfs_quota_us", "200000\n");
    put_file("cpu/job/cpu.cfs_period_us", "100000\n");
    put_file("memory/memory.limit_in_bytes", "7000\n");
    put_file("memory/inner/memory.limit_in_bytes", "9223372036854771712\n");
    put_file("memory/job/memory.limit_in_bytes", "1\n");
    assert_limits(2000, 7000);
}

static void no_cgroup_is_no_limit(void **state)
{
    (void)state;
    assert_limits(UINT64_MAX, UINT64_MAX);
}

static void affinity_limits_the_cpus(void **state)
{
    (void)state;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    machine_limits limits = machine_allowance();
    assert_in_range(limits.milli_cpus, 1, 1000);
    assert_in_range(limits.memory_bytes, MIB, (uint64_t)1 << 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SANDBOXED(version_2_takes_the_tightest_ancestor),
        SANDBOXED(version_1_reads_each_controller_from_its_mount),
        SANDBOXED(no_cgroup_is_no_limit),
        cmocka_unit_test(affinity_limits_the_cpus),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
