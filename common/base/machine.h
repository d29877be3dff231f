/* What this process may use of the machine, by its affinity and by its cgroups and all their ancestors. */
#pragma once

#include "common/base/bytes.h"

/* UINT64_MAX where there is no limit. */
typedef struct {
    uint64_t milli_cpus; /* thousandths of a CPU */
    uint64_t memory_bytes;
} machine_limits;

machine_limits machine_allowance(void);

/* The limits of cgroups v1 and v2 alone, from files laid out as /proc/self/cgroup and /proc/self/mountinfo.
 */
machine_limits machine_cgroup_limits(const char *cgroup_path, const char *mountinfo_path);
