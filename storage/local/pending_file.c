#include "storage/local/pending_file.h"

#include "common/base/thread.h"
#include "storage/local/file.h"
#include "storage/local/file_access.h"
#include "storage/local/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"

typedef struct {
    output_target base;
    int fd;
    char *path, *folder;
    char *new_name, *old_name; /* hidden, beside `path`, for the new file and the one that it replaces */
    bool has_new_name, has_old_name, is_synced, is_committed;
} pending_file;

static bool create(pending_file *self, mode_t mode)
{
    /* A file with no name vanishes even at SIGKILL. It takes /proc to name it later, and NFS has none. */
    if (access(OWN_DESCRIPTORS, F_OK) == 0) {
        self->fd = open(self->folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
        if (self->fd >= 0 || errno != EOPNOTSUPP)
            return self->fd >= 0;
    }
    self->fd = open(self->new_name, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    return self->has_new_name = self->fd >= 0;
}

/* Why rename() would refuse, or NULL. */
static const char *find_obstacle(const struct statx *folder, const struct statx *old)
{
    const uint64_t fixed = STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND;
    uid_t user = geteuid();
    if (old->stx_attributes & STATX_ATTR_MOUNT_ROOT)
        return "it is a mount point; mount its folder instead";
    if ((old->stx_attributes | folder->stx_attributes) & fixed)
        return "it or its folder is immutable or append-only";
    if (folder->stx_mode & S_ISVTX && old->stx_mode && user != 0 && user != old->stx_uid &&
        user != folder->stx_uid)
        return "it is another user's, in a sticky folder";
    return NULL;
}

/* Also finds the stake. It is asked again at the end, since a job can take hours. */
static bool check_path(pending_file *self, failure *why)
{
    struct statx folder, old = {0};
    bool exists = statx(AT_FDCWD, self->path, 0, STATX_BASIC_STATS, &old) == 0;
    if ((!exists && (errno != ENOENT || !*self->path)) ||
        statx(AT_FDCWD, self->folder, 0, STATX_BASIC_STATS, &folder) != 0)
        return fail_to_write(&self->base.name, why);
    const char *obstacle =
        exists && !S_ISREG(old.stx_mode) ? "it is no longer a plain file" : find_obstacle(&folder, &old);
    if (obstacle)
        return fail(why, STATUS_SYSTEM, "cannot %s %s: %s", exists ? "replace" : "write to",
                    self->base.name.text, obstacle);
    self->base.stake = exists ? STAKE_OLD_FILE : STAKE_NONE;
    /* Renaming would replace a read-only file all the same, and root may write to any. */
    errno = EACCES;
    return !exists || (old.stx_mode & (S_IWUSR | S_IWGRP | S_IWOTH) && eaccess(self->path, W_OK) == 0) ||
           fail_to_write(&self->base.name, why);
}

static bool copy_access(pending_file *self, failure *why)
{
    return self->base.stake == STAKE_NONE || file_access_copy(self->path, self->fd) ||
           fail(why, STATUS_SYSTEM,
                "cannot replace %s and keep who may use it: %m; remove it first, or give another name",
                self->base.name.text);
}

static bool write_text(output_target *base, span text, failure *why)
{
    return output_file_append(base->file, text) || fail_to_write(&base->name, why);
}

static bool flush(output_target *base, bool must_sync, failure *why)
{
    pending_file *self = (pending_file *)base;
    bool is_cut = output_file_end(base->file);
    base->file = NULL;
    if (!is_cut)
        return fail_to_write(&base->name, why);
    if (!check_path(self, why) || !copy_access(self, why))
        return false;
    /* Else the new name could reach the disk before the bytes, and a power cut take both files. */
    self->is_synced = must_sync || base->stake != STAKE_NONE;
    return !self->is_synced || fsync(self->fd) == 0 || fail_to_write(&base->name, why);
}

/* From here until it is committed, the file has a hidden name that SIGKILL would leave behind. */
static bool prepare(output_target *base, failure *why)
{
    pending_file *self = (pending_file *)base;
    char own[sizeof OWN_DESCRIPTORS + 16];
    snprintf(own, sizeof own, OWN_DESCRIPTORS "/%d", self->fd);
    if (!self->has_new_name)
        self->has_new_name = linkat(AT_FDCWD, own, AT_FDCWD, self->new_name, AT_SYMLINK_FOLLOW) == 0;
    return (self->has_new_name && file_close(&self->fd)) || fail_to_write(&base->name, why);
}

static bool commit(output_target *base, bool is_last, failure *why)
{
    pending_file *self = (pending_file *)base;
    if (base->stake != STAKE_NONE && !is_last) {
        /* Only where there are no links is the path free for a moment. */
        self->has_old_name = link(self->path, self->old_name) == 0 || rename(self->path, self->old_name) == 0;
        if (!self->has_old_name)
            return fail_to_write(&base->name, why);
    }
    self->is_committed = rename(self->new_name, self->path) == 0;
    self->has_new_name = !self->is_committed;
    /* A later output may replace the file that these rows came from. */
    return (self->is_committed && (is_last || !self->is_synced || folder_sync(self->folder))) ||
           fail_to_write(&base->name, why);
}

static void keep(output_target *base)
{
    pending_file *self = (pending_file *)base;
    if (self->has_old_name)
        unlink(self->old_name);
    self->has_old_name = self->is_committed = false;
}

static bool roll_back(output_target *base, failure *why)
{
    pending_file *self = (pending_file *)base;
    if (self->has_new_name)
        unlink(self->new_name);
    if (self->is_committed && base->stake == STAKE_NONE)
        unlink(self->path);
    bool is_displaced = self->is_committed || access(self->path, F_OK) != 0;
    bool ok = !self->has_old_name || !is_displaced || rename(self->old_name, self->path) == 0 ||
              fail(why, STATUS_SYSTEM, "the old %s could not be put back (%m), and is now %s",
                   base->name.text, show_path(self->old_name).text);
    self->has_old_name &= !is_displaced;
    self->has_new_name = false;
    keep(base);
    return ok;
}

static void release(output_target *base)
{
    pending_file *self = (pending_file *)base;
    output_file_end(base->file);
    file_close(&self->fd);
    roll_back(base, &(failure){0});
    free(self->path);
    free(self->folder);
    free(self->new_name);
    free(self->old_name);
    free(self);
}

output_target *pending_file_open(const char *path, shown name, failure *why)
{
    static const target_calls calls = {.write = write_text,
                                       .flush = flush,
                                       .prepare = prepare,
                                       .commit = commit,
                                       .keep = keep,
                                       .roll_back = roll_back,
                                       .release = release};
    pending_file *self = allocate(1, sizeof *self);
    *self = (pending_file){{&calls, .name = name}, -1, string_printf("%s", path), .folder = folder_of(path)};
    self->new_name = string_printf("%s/.mtjoin-%016" PRIx64, self->folder, random_number());
    self->old_name = string_printf("%s-old", self->new_name);
    bool ok = check_path(self, why) &&
              (create(self, self->base.stake == STAKE_NONE ? DEFFILEMODE : S_IRUSR | S_IWUSR) ||
               fail_to_write(&name, why)) &&
              copy_access(self, why);
    if (!ok) {
        release(&self->base);
        return NULL;
    }
    self->base.file = output_file_new(self->fd, name);
    if (self->base.stake != STAKE_NONE)
        output_file_write_behind(self->base.file);
    return &self->base;
}
