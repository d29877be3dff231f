#include "common/base/machine.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_CPUS = 8192 };

/* A line of /proc/self/cgroup. Version 2 names no controllers. */
typedef struct {
    const char *controllers, *path;
} membership;

static void lower(uint64_t *limit, uint64_t value)
{
    if (value && value < *limit)
        *limit = value;
}

/* The number that is word `place` of a file, or 0 for "max", -1 and a missing file. */
static uint64_t read_limit(const char *folder, const char *name, int place)
{
    char *path = string_printf("%s/%s", folder, name), text[64], *word = text;
    FILE *file = fopen(path, "re");
    long long value = 0;
    if (file && fgets(text, sizeof text, file))
        for (int i = 0; i <= place; i++)
            value = strtoll(word, &word, 10);
    if (file)
        fclose(file);
    free(path);
    return value > 0 ? (uint64_t)value : 0;
}

static void lower_cpus(machine_limits *limits, uint64_t quota_us, uint64_t period_us)
{
    if (period_us)
        lower(&limits->milli_cpus, (1000 * quota_us + period_us - 1) / period_us);
}

static void read_unified(const char *folder, machine_limits *limits)
{
    lower(&limits->memory_bytes, read_limit(folder, "memory.max", 0));
    lower(&limits->memory_bytes, read_limit(folder, "memory.high", 0));
    lower_cpus(limits, read_limit(folder, "cpu.max", 0), read_limit(folder, "cpu.max", 1));
}

static bool lists(const char *options, const char *controllers)
{
    char *whole = string_printf(",%s,", options), *part = string_printf(",%s,", controllers);
    bool found = strstr(whole, part);
    free(whole);
    free(part);
    return found;
}

static void read_group(const char *folder, const char *controllers, machine_limits *limits)
{
    if (!*controllers)
        read_unified(folder, limits);
    if (lists(controllers, "memory"))
        lower(&limits->memory_bytes, read_limit(folder, "memory.limit_in_bytes", 0));
    if (lists(controllers, "cpu"))
        lower_cpus(limits, read_limit(folder, "cpu.cfs_quota_us", 0),
                   read_limit(folder, "cpu.cfs_period_us", 0));
}

/* A mount shows the tree from `root` down: in a container, that is often the container's own group. */
static void read_ancestors(const char *mount_point, const char *root, const membership *group,
                           machine_limits *limits)
{
    const char *path = group->path;
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(path, root, hidden) != 0 || (path[hidden] && path[hidden] != '/'))
        return;
    char *folder = string_printf("%s%s", mount_point, path + hidden);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder + strlen(mount_point), '/')) {
        *end = 0;
        read_group(folder, group->controllers, limits);
    }
    free(folder);
}

static void read_mount(const char *line, const membership *group, machine_limits *limits)
{
    char root[4096], mount_point[4096], type[16], options[256];
    const char *tail = strstr(line, " - cgroup");
    if (!tail || sscanf(line, "%*s %*s %*s %4095s %4095s", root, mount_point) != 2 ||
        sscanf(tail, " - %15s %*s %255s", type, options) != 2)
        return;
    if (*group->controllers ? strcmp(type, "cgroup") == 0 && lists(options, group->controllers)
                            : strcmp(type, "cgroup2") == 0)
        read_ancestors(mount_point, root, group, limits);
}

static char **read_lines(const char *path, size_t *count)
{
    char **lines = NULL, *line = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");
    while (file && getline(&line, &capacity, file) > 0)
        APPEND(lines, *count) = string_printf("%.*s", (int)strcspn(line, "\n"), line);
    if (file)
        fclose(file);
    free(line);
    return lines;
}

static void free_lines(char **lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(lines[i]);
    free(lines);
}

machine_limits machine_cgroup_limits(const char *cgroup_path, const char *mountinfo_path)
{
    machine_limits limits = {UINT64_MAX, UINT64_MAX};
    size_t group_count = 0, mount_count = 0;
    char **groups = read_lines(cgroup_path, &group_count),
         **mounts = read_lines(mountinfo_path, &mount_count);
    for (size_t i = 0; i < group_count; i++) {
        char *rest = groups[i];
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        for (size_t mount = 0; rest && mount < mount_count; mount++)
            read_mount(mounts[mount], &(membership){controllers, rest}, &limits);
    }
    free_lines(groups, group_count);
    free_lines(mounts, mount_count);
    return limits;
}

machine_limits machine_allowance(void)
{
    machine_limits limits = machine_cgroup_limits("/proc/self/cgroup", "/proc/self/mountinfo");
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    bool is_known = sched_getaffinity(0, sizeof allowed, allowed) == 0;
    lower(&limits.milli_cpus, is_known ? 1000 * (uint64_t)CPU_COUNT_S(sizeof allowed, allowed) : 1000);
    lower(&limits.memory_bytes, (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE));
    return limits;
}
