/* Workers may run as any user. They write in _tmp/SECRET, which is open to all who know its name, and which
 * nobody else can list. A part that is taken from there gets the access that one of our own would have. */
#include "storage/local/pending_folder.h"

#include "common/base/thread.h"
#include "storage/local/file.h"
#include "storage/local/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#define STAGING "_tmp"
#define MARKER "_SUCCESS"
#define OTHERS_SEARCH (S_IXGRP | S_IXOTH)
#define OTHERS_READ (S_IRGRP | S_IROTH)

enum { PART_DIGITS = 5, REMOVAL_ATTEMPTS = 10 };

typedef struct {
    output_target base;
    char *path, *staging, *inbox; /* absolute */
    made_folders made;
    mode_t made_mode;  /* of those, while they are opened to workers; else 0 */
    struct stat model; /* of a file that we made here */
    output_file *part; /* that is being written */
    int fd, inbox_fd;
    size_t parts, published_parts;
    bool is_staging; /* _tmp is ours, and what we put in the folder is not yet a result */
} pending_folder;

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

static char *staged_part(const pending_folder *self, size_t number)
{
    return string_printf("%s/staged-%zu", self->staging, number);
}

/* With over 100,000 parts all the names are longer, so that they still sort in order. */
static char *published_part(const pending_folder *self, size_t number)
{
    int digits = snprintf(NULL, 0, "%0*zu", PART_DIGITS, self->parts - 1);
    return string_printf("%s/part-%0*zu%s", self->path, digits, number, self->base.part_extension);
}

static char *marker_in(const char *folder)
{
    return string_printf("%s/" MARKER, folder);
}

/* These three take over their paths. */
static int open_file(char *path, int flags)
{
    int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, DEFFILEMODE);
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

static bool erase(char *path)
{
    bool erased = remove(path) == 0;
    free(path);
    return erased;
}

static bool begin_part(output_target *base, failure *why)
{
    pending_folder *self = (pending_folder *)base;
    self->fd = open_file(staged_part(self, self->parts++), O_CREAT | O_EXCL | O_RDWR);
    if (self->fd < 0)
        return fail_to_write(&base->name, why);
    self->part = output_file_new(self->fd, base->name);
    output_file_write_behind(self->part);
    return true;
}

static bool write_text(output_target *base, span text, failure *why)
{
    return output_file_append(((pending_folder *)base)->part, text) || fail_to_write(&base->name, why);
}

static bool flush(output_target *base, bool must_sync, failure *why)
{
    (void)must_sync;
    pending_folder *self = (pending_folder *)base;
    bool is_cut = output_file_end(self->part);
    self->part = NULL;
    return (file_close(&self->fd) && is_cut) || fail_to_write(&base->name, why);
}

static void change_mode(const char *path, mode_t removed, mode_t added)
{
    struct stat status;
    if (stat(path, &status) == 0)
        chmod(path, (status.st_mode & ALLPERMS & ~removed) | added);
}

/* Where this has no effect, a worker that is kept out says so. */
static const char *open_to_workers(output_target *base, bool for_other_users)
{
    pending_folder *self = (pending_folder *)base;
    struct stat status;
    if (!for_other_users)
        return self->inbox;
    change_mode(self->staging, S_IRWXG | S_IRWXO, OTHERS_SEARCH);
    change_mode(self->inbox, 0, S_IRWXG | S_IRWXO);
    if (self->made.count && !self->made_mode && stat(self->path, &status) == 0)
        self->made_mode = status.st_mode;
    for (size_t i = 0; self->made_mode && i < self->made.count; i++)
        change_mode(self->made.paths[i], 0, OTHERS_SEARCH);
    return self->inbox;
}

static bool copy_part(const pending_folder *self, int from, uint64_t size)
{
    if (!erase(staged_part(self, self->parts - 1)))
        return false;
    int to = open_file(staged_part(self, self->parts - 1), O_CREAT | O_EXCL | O_WRONLY);
    errno = to < 0 ? errno : EIO;
    for (ssize_t sent; to >= 0 && size && (sent = sendfile(to, from, NULL, size)) > 0;)
        size -= (uint64_t)sent;
    return to >= 0 && file_close(&to) && !size;
}

/* A worker leaves its part readable to all. If that is more than our own files allow and it cannot become
 * ours, it must be copied. */
static bool make_own(const pending_folder *self, int fd, const struct stat *part)
{
    const struct stat *model = &self->model;
    if (part->st_uid == model->st_uid && part->st_gid == model->st_gid && part->st_mode == model->st_mode)
        return true;
    if (fchown(fd, model->st_uid, model->st_gid) == 0)
        return fchmod(fd, model->st_mode & ACCESSPERMS) == 0;
    return (model->st_mode & OTHERS_READ) == OTHERS_READ || copy_part(self, fd, (uint64_t)part->st_size);
}

/* The name and the file come from a worker, so it is first moved out of their reach, and then judged. */
static bool adopt(output_target *base, const unit_receipt *receipt, failure *why)
{
    pending_folder *self = (pending_folder *)base;
    const char *name = (const char *)receipt->part_name.data;
    errno = EINVAL;
    bool ok = *name && !strchr(name, '/') &&
              move(string_printf("%s/%s", self->inbox, name), staged_part(self, self->parts));
    /* Opening it also makes NFS ask for its size afresh. */
    int fd = ok ? open_file(staged_part(self, self->parts++), O_RDONLY) : -1;
    struct stat part;
    ok = fd >= 0 && fstat(fd, &part) == 0;
    if (ok && (!S_ISREG(part.st_mode) || part.st_nlink != 1))
        ok = fail(why, STATUS_SYSTEM, "it is not a plain file");
    else if (ok && receipt->part_bytes && (uint64_t)part.st_size != receipt->part_bytes)
        ok = fail(why, STATUS_SYSTEM, "it has %jd bytes here, but its worker wrote %" PRIu64,
                  (intmax_t)part.st_size, receipt->part_bytes);
    else
        ok = (ok && make_own(self, fd, &part)) || fail(why, STATUS_SYSTEM, "%m");
    file_close(&fd);
    return ok || fail_within(why, "cannot take the part %s into %s", show_path(name).text, base->name.text);
}

static bool prepare(output_target *base, failure *why)
{
    pending_folder *self = (pending_folder *)base;
    for (size_t number = 0; number < self->parts; number++) {
        int fd = open_file(staged_part(self, number), O_RDONLY);
        bool ok = (fd >= 0 && fsync(fd) == 0) || fail_to_write(&base->name, why);
        file_close(&fd);
        if (!ok)
            return false;
    }
    for (size_t i = 0; self->made_mode && i < self->made.count; i++)
        change_mode(self->made.paths[i], OTHERS_SEARCH, self->made_mode & OTHERS_SEARCH);
    return true;
}

static bool commit(output_target *base, bool is_last, failure *why)
{
    pending_folder *self = (pending_folder *)base;
    for (size_t *next = &self->published_parts; *next < self->parts; ++*next)
        if (!move(staged_part(self, *next), published_part(self, *next)))
            return fail_to_write(&base->name, why);
    return (folder_sync(self->path) && move(marker_in(self->staging), marker_in(self->path)) &&
            (is_last || folder_sync(self->path))) ||
           fail_to_write(&base->name, why);
}

/* It takes no new descriptor and no large allocation, since the lack of those may be why the job failed. A
 * worker that has not yet heard of the job's end may add a part meanwhile. */
static void remove_staging(pending_folder *self)
{
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS && rmdir(self->inbox) != 0 && errno != ENOENT; attempt++)
        folder_empty(self->inbox_fd);
    for (size_t number = self->published_parts; number < self->parts; number++)
        erase(staged_part(self, number));
    erase(marker_in(self->staging));
    rmdir(self->staging);
    self->is_staging = false;
}

static void keep(output_target *base)
{
    pending_folder *self = (pending_folder *)base;
    remove_staging(self);
    folder_keep(&self->made);
}

static bool roll_back(output_target *base, failure *why)
{
    (void)why;
    pending_folder *self = (pending_folder *)base;
    if (self->is_staging) {
        if (self->published_parts && erase(marker_in(self->path)))
            folder_sync(self->path);
        for (size_t number = 0; number < self->published_parts; number++)
            erase(published_part(self, number));
        remove_staging(self);
    }
    folder_unmake(&self->made);
    return true;
}

/* The part is closed first, or NFS would keep it under another name, and its folder with it. */
static void release(output_target *base)
{
    pending_folder *self = (pending_folder *)base;
    flush(base, false, &(failure){0});
    roll_back(base, NULL);
    file_close(&self->inbox_fd);
    free(self->path);
    free(self->staging);
    free(self->inbox);
    free(self);
}

static bool start_staging(pending_folder *self, const char *path, failure *why)
{
    if (!folder_make(path, ACCESSPERMS, &self->made))
        return fail_to_make(path, why);
    if (!check_empty(path, why))
        return false;
    if (!(self->path = realpath(path, NULL)))
        return fail_to_make(path, why);
    self->staging = string_printf("%s/" STAGING, self->path);
    self->inbox =
        string_printf("%s/%016" PRIx64 "%016" PRIx64, self->staging, random_number(), random_number());
    /* Of two jobs that found the folder empty, only one gets past this. */
    self->is_staging = mkdir(self->staging, S_IRWXU) == 0;
    if (!self->is_staging)
        return check_empty(path, why) && fail_to_make(path, why);
    int marker = open_file(marker_in(self->staging), O_CREAT | O_EXCL | O_WRONLY);
    bool ok = (marker >= 0 && fstat(marker, &self->model) == 0 && mkdir(self->inbox, S_IRWXU) == 0 &&
               (self->inbox_fd = open(self->inbox, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) ||
              fail_to_make(path, why);
    file_close(&marker);
    return ok;
}

output_target *pending_folder_open(const char *path, failure *why)
{
    static const target_calls calls = {.begin_part = begin_part,
                                       .write = write_text,
                                       .flush = flush,
                                       .staging = open_to_workers,
                                       .adopt = adopt,
                                       .prepare = prepare,
                                       .commit = commit,
                                       .keep = keep,
                                       .roll_back = roll_back,
                                       .release = release};
    pending_folder *self = allocate(1, sizeof *self);
    *self = (pending_folder){{&calls, .name = show_path(path)}, .fd = -1, .inbox_fd = -1};
    if (start_staging(self, path, why))
        return &self->base;
    release(&self->base);
    return NULL;
}
