/* Goes through all that is below a folder, less the names that Hadoop hides. */
#pragma once

#include "common/base/failure.h"

#include <sys/stat.h>

/* Hive names a column that has no name _c0, and `hadoop fs -put` marks a file that is not whole yet. */
static inline bool walk_passes_over(const char *name)
{
    const char *ending = strrchr(name, '.');
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '=')) ||
           (ending && strcmp(ending, "._COPYING_") == 0);
}

enum { STATUSES_AT_ONCE = 2048 };

typedef struct {
    const char *path;
    struct stat status; /* of what a link leads to */
    int error;          /* or 0 */
} file_status;

/* Asks for many at once, since for small files that takes a good part of the time of reading them. Paths are
 * relative to `folder`, a descriptor or AT_FDCWD. */
void statuses_fill(int folder, file_status *files, size_t count);

/* `status` is what a link leads to. It is NULL, with the cause in errno, if that cannot be found. */
typedef bool walk_visitor(void *context, const char *path, const struct stat *status, failure *why);

/* Visits files and folders in no fixed order, until a visit fails. Links are followed, but not back up. */
bool walk_below(const char *path, const struct stat *status, walk_visitor *visit, void *context,
                failure *why);
