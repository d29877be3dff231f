#include "storage/local/pending_file.h"

#include "common/base/thread.h"
#include "storage/local/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

static char *hidden_name(const char *target)
{
    char *folder = folder_of(target),
         *name = string_printf("%s/.mtjoin-%016" PRIx64, folder, random_number());
    free(folder);
    return name;
}

/* Keeps `name` as the file's if it was made, and else frees it. */
static bool note_hidden(pending_file *file, char *name, bool made)
{
    if (made)
        file->hidden = name;
    else
        free(name);
    return made;
}

static int create_beside_target(pending_file *file, mode_t mode)
{
    /* A file with no name vanishes even at SIGKILL. It takes /proc to name it later, and NFS has none. */
    if (access(OWN_DESCRIPTORS, F_OK) == 0) {
        char *folder = folder_of(file->target);
        int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
        free(folder);
        if (fd >= 0 || errno != EOPNOTSUPP)
            return fd;
    }
    char *name = hidden_name(file->target);
    int fd = open(name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    note_hidden(file, name, fd >= 0);
    return fd;
}

int pending_file_open(pending_file *file, const char *target)
{
    *file = (pending_file){.target = string_printf("%s", target)};
    struct stat old;
    if (stat(target, &old) != 0)
        return errno == ENOENT && *target ? create_beside_target(file, DEFFILEMODE) : -1;
    /* Renaming would replace a read-only file all the same, and root may write to any. */
    errno = EACCES;
    if (!(old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) || eaccess(target, W_OK) != 0)
        return -1;
    int fd = create_beside_target(file, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return -1;
    /* Only root may give a file away, and some filesystems have no owners or modes. */
    if (fchown(fd, old.st_uid, old.st_gid) != 0)
        (void)!fchown(fd, (uid_t)-1, old.st_gid);
    fchmod(fd, old.st_mode & ALLPERMS);
    return fd;
}

bool pending_file_finish(pending_file *file, int fd)
{
    if (file->hidden)
        return true;
    char *own = string_printf(OWN_DESCRIPTORS "/%d", fd), *name = hidden_name(file->target);
    bool linked = linkat(AT_FDCWD, own, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    free(own);
    return note_hidden(file, name, linked);
}

bool pending_file_publish(pending_file *file)
{
    if (rename(file->hidden, file->target) != 0)
        return false;
    free(file->hidden);
    file->hidden = NULL;
    return true;
}

void pending_file_drop(pending_file *file)
{
    if (file->hidden)
        unlink(file->hidden);
    free(file->hidden);
    free(file->target);
    *file = (pending_file){0};
}
