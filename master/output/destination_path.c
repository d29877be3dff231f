#include "master/output/destination_path.h"

#include "master/output/destination.h"
#include "storage/local/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 }; /* as the kernel allows */

compression destination_packing(const char *path)
{
    if (path && path_ends_with(span_of(path), ".gz"))
        return COMPRESSION_GZIP;
    return path && path_ends_with(span_of(path), ".zst") ? COMPRESSION_ZSTD : COMPRESSION_NONE;
}

bool destination_is_folder(const char *path)
{
    return path && path_ends_with(span_of(path), "/");
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *destination_follow(const char *path, int *fd)
{
    char *current = string_printf("%s", path), target[PATH_MAX];
    *fd = -1;
    for (int followed = 0; followed <= MAX_LINKS; followed++) {
        ssize_t size = readlink(current, target, sizeof target);
        if (size <= 0)
            return current;
        char *folder = folder_of(current);
        if (is_same_file(folder, "/proc/self/fd")) {
            *fd = (int)strtol(basename(current), NULL, 10);
            free(folder);
            return current;
        }
        free(current);
        current = target[0] == '/' ? string_printf("%.*s", (int)size, target)
                                   : string_printf("%s/%.*s", folder, (int)size, target);
        free(folder);
    }
    free(current);
    errno = ELOOP;
    return NULL;
}

/* Goes from the absolute path `at` to `name` inside it. Takes over `at`. */
static char *step_into(char *at, const char *name)
{
    char *plain = strcmp(name, "..") == 0 ? folder_of(at) : string_printf("%s/%s", at[1] ? at : "", name);
    char *real = realpath(plain, NULL);
    free(at);
    if (!real)
        return plain;
    free(plain);
    return real;
}

/* Like realpath(), for a path that need not exist, and with a slash at the end. */
static char *full_path(const char *path)
{
    int fd;
    char *followed = destination_follow(path, &fd),
         *at = realpath(followed && *followed == '/' ? "/" : ".", NULL);
    if (!followed || !at) {
        free(followed);
        free(at);
        return string_printf("%s/", path);
    }
    for (char *rest = followed, *name; (name = strsep(&rest, "/"));)
        if (*name && strcmp(name, ".") != 0)
            at = step_into(at, name);
    char *full = string_printf("%s/", at[1] ? at : "");
    free(at);
    free(followed);
    return full;
}

static bool is_device(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

static const char *openable(const char *path)
{
    return strcmp(path, "-") == 0 ? "/dev/stdout" : path;
}

bool destination_find_file(const char *path, struct stat *file)
{
    char *full = full_path(openable(path));
    full[strlen(full) - 1] = 0;
    bool is_found = stat(full, file) == 0 && S_ISREG(file->st_mode);
    free(full);
    return is_found;
}

bool destination_paths_clash(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    a = openable(a);
    b = openable(b);
    if (is_device(a) || is_device(b))
        return false;
    char *first = full_path(a), *second = full_path(b);
    bool clash = is_same_file(a, b) || strncmp(first, second, size_min(strlen(first), strlen(second))) == 0;
    free(first);
    free(second);
    return clash;
}
