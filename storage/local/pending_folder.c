#include "storage/local/pending_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAGING "_tmp"
#define MARKER "_SUCCESS"

enum { PART_DIGITS = 5, REMOVAL_ATTEMPTS = 10 };

static bool fail_to_make(const char *path, failure *why)
{
    return fail(why, STATUS_SYSTEM, "cannot write to the folder %s: %m", show_path(path).text);
}

static bool check_empty(const char *path, failure *why)
{
    DIR *listing = opendir(path);
    if (!listing && errno == ENOTDIR)
        return fail(why, STATUS_USAGE, "%s is not a folder; leave out the last / to write a file",
                    show_path(path).text);
    if (!listing)
        return fail_to_make(path, why);
    const struct dirent *entry;
    do
        entry = readdir(listing);
    while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    bool empty =
        !entry || fail(why, STATUS_USAGE, "the folder %s already holds '%s'; give -o a new or empty folder",
                       show_path(path).text, show(span_of(entry->d_name)).text);
    closedir(listing);
    return empty;
}

bool pending_folder_open(pending_folder *folder, const char *path, failure *why)
{
    if (!folder_make(path, ACCESSPERMS, &folder->made))
        return fail_to_make(path, why);
    if (!check_empty(path, why))
        return false;
    struct stat status;
    folder->path = realpath(path, NULL);
    if (!folder->path || stat(path, &status) != 0)
        return fail_to_make(path, why);
    folder->staging = string_printf("%s/" STAGING, folder->path);
    /* Of two jobs that found the folder empty, only one gets past this. */
    folder->is_staging = mkdir(folder->staging, ACCESSPERMS) == 0;
    if (!folder->is_staging)
        return check_empty(path, why) && fail_to_make(path, why);
    /* Workers that run as another user may write here if they may write to the folder. */
    chmod(folder->staging, status.st_mode & ALLPERMS);
    return true;
}

static char *staged_part(const pending_folder *folder, size_t number)
{
    return string_printf("%s/staged-%zu", folder->staging, number);
}

/* With over 100,000 parts all the names are longer, so that they still sort in order. */
static char *published_part(const pending_folder *folder, size_t number)
{
    int digits = snprintf(NULL, 0, "%0*zu", PART_DIGITS, folder->parts - 1);
    return string_printf("%s/part-%0*zu", folder->path, digits, number);
}

/* These two take over their paths. */
static int create(char *path)
{
    int fd = open(path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, DEFFILEMODE);
    free(path);
    return fd;
}

static bool move(char *from, char *to)
{
    bool moved = rename(from, to) == 0;
    free(from);
    free(to);
    return moved;
}

int pending_folder_add(pending_folder *folder)
{
    return create(staged_part(folder, folder->parts++));
}

bool pending_folder_adopt(pending_folder *folder, const char *name)
{
    /* The name comes from a worker, so it must prove to be a plain file inside the staging folder. */
    char *given = string_printf("%s/%s", folder->staging, name), *real = realpath(given, NULL);
    free(given);
    if (!real)
        return false;
    size_t length = strlen(folder->staging);
    struct stat status;
    if (strncmp(real, folder->staging, length) == 0 && real[length] == '/' && stat(real, &status) == 0 &&
        S_ISREG(status.st_mode))
        return move(real, staged_part(folder, folder->parts++));
    free(real);
    errno = EINVAL;
    return false;
}

bool pending_folder_finish(pending_folder *folder)
{
    int fd = create(string_printf("%s/" MARKER, folder->staging));
    return fd >= 0 && close(fd) == 0;
}

/* A worker that has not yet heard of the job's end may add a file while we remove the rest. */
static void remove_staging(const pending_folder *folder)
{
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && access(folder->staging, F_OK) == 0; attempt++)
        folder_remove(folder->staging);
}

bool pending_folder_publish(pending_folder *folder)
{
    for (size_t *next = &folder->published_parts; *next < folder->parts; ++*next)
        if (!move(staged_part(folder, *next), published_part(folder, *next)))
            return false;
    if (!move(string_printf("%s/" MARKER, folder->staging), string_printf("%s/" MARKER, folder->path)))
        return false;
    remove_staging(folder);
    folder->is_staging = false;
    folder_keep(&folder->made);
    return true;
}

void pending_folder_drop(pending_folder *folder)
{
    if (folder->is_staging) {
        for (size_t number = 0; number < folder->published_parts; number++) {
            char *part = published_part(folder, number);
            unlink(part);
            free(part);
        }
        remove_staging(folder);
        folder->is_staging = false;
    }
    folder_unmake(&folder->made);
}

void pending_folder_free(pending_folder *folder)
{
    free(folder->path);
    free(folder->staging);
}
