#include "common/base/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

static size_t descriptors_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit highest = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &highest) == 0 ? limit.rlim_max : limit.rlim_cur;
}

size_t descriptors_free(void)
{
    size_t limit = descriptors_limit(), entries = 0;
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return errno == EMFILE ? 0 : limit;
    while (readdir(listing))
        entries++;
    closedir(listing);
    return limit - size_min(limit, entries - 3); /* less ".", ".." and the listing's own */
}

bool descriptors_are_spare(failure *why)
{
    int spares[DESCRIPTORS_TO_CALL];
    size_t count = 0;
    while (count < COUNT_OF(spares) && (spares[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        count++;
    for (size_t i = 0; i < count; i++)
        close(spares[i]);
    return count == COUNT_OF(spares) ||
           fail_for_descriptors("the links and files in use", 2 * descriptors_limit(), descriptors_limit(),
                                why);
}

bool fail_for_descriptors(const char *what, size_t wanted, size_t available, failure *why)
{
    size_t limit = descriptors_limit();
    return fail(why, STATUS_SYSTEM,
                "the limit on open files, %zu, is too low for %s; raise it to %zu or more (ulimit -n, or "
                "LimitNOFILE under systemd)",
                limit, what, limit + wanted - size_min(available, wanted - 1));
}
