#include "storage/local/data_file.h"

#include "storage/local/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    range_reader base;
    const data_access *access;
    bytes path; /* of the file that was last read, which is still open */
    int fd;
} file_reader;

/* What follows the data folder in `path`, or NULL if it is in none. */
static const char *below_data_dir(const data_access *access, const char *path, const char **data_dir)
{
    for (size_t i = 0; i < access->data_dir_count; i++) {
        *data_dir = access->data_dirs[i];
        size_t length = strcmp(*data_dir, "/") == 0 ? 0 : strlen(*data_dir);
        if (strncmp(path, *data_dir, length) == 0 && (path[length] == '/' || !path[length]))
            return path + length;
    }
    return NULL;
}

/* Walks down one name at a time and follows no link, so that none can be swapped in after the check. */
static int open_below(const char *folder, char *rest, int flags)
{
    int fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *saved, *name = strtok_r(rest, "/", &saved);
    while (fd >= 0 && name) {
        char *next = strtok_r(NULL, "/", &saved);
        int inner = openat(fd, name, (next ? O_PATH | O_DIRECTORY : flags) | O_NOFOLLOW | O_CLOEXEC);
        close(fd);
        fd = inner;
        name = next;
    }
    return fd;
}

static int open_allowed(const data_access *access, const bytes *given, int flags, failure *why)
{
    const char *path = (const char *)given->data, *data_dir = NULL;
    int fd = -1;
    if (access->is_own_process) {
        fd = open(path, flags | O_CLOEXEC);
    } else {
        /* A path that is outside gets one answer, whether or not it exists. */
        char *real = realpath(path, NULL);
        char *rest = (char *)below_data_dir(access, real ? real : path, &data_dir);
        if (real && rest)
            fd = open_below(data_dir, rest, flags);
        free(real);
        if (!rest || (!real && strstr(path, "/.."))) {
            fail(why, STATUS_SYSTEM, "%s is not under this worker's --data-dir", show_path(path).text);
            return -1;
        }
    }
    if (fd < 0)
        fail(why, access->is_own_process && !(flags & O_DIRECTORY) ? status_of_read_error() : STATUS_SYSTEM,
             "cannot open %s: %m", show_path(path).text);
    return fd;
}

int data_folder_open(const data_access *access, const bytes *path, failure *why)
{
    return open_allowed(access, path, O_PATH | O_DIRECTORY, why);
}

static void close_file(file_reader *open_file)
{
    if (open_file->path.data)
        close(open_file->fd);
    bytes_free(&open_file->path);
}

static bool looks_the_same(int fd, const stored_file *file)
{
    struct stat now;
    return fstat(fd, &now) == 0 && file_is_unchanged(&now, file->size, file->modified_ns);
}

static bool open_same_file(file_reader *open_file, const stored_file *file, failure *why)
{
    close_file(open_file);
    open_file->fd = open_allowed(open_file->access, &file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY, why);
    if (open_file->fd < 0)
        return false;
    open_file->path = bytes_copy(bytes_span(&file->path));
    if (looks_the_same(open_file->fd, file) &&
        file_fingerprint(open_file->fd, file->size) == file->fingerprint)
        return true;
    close_file(open_file);
    if (open_file->access->is_own_process)
        return fail_file_changed((const char *)file->name.data, why);
    return fail(why, STATUS_SYSTEM,
                "%s is a different file here than on the master, or has changed; see --shared-storage",
                show_path((const char *)file->path.data).text);
}

static bool read_range(range_reader *base, const stored_file *file, uint64_t offset, size_t size,
                       buffer **text, failure *why)
{
    file_reader *open_file = (file_reader *)base;
    bool is_open = open_file->path.data && span_equal(bytes_span(&open_file->path), bytes_span(&file->path));
    if (!is_open && !open_same_file(open_file, file, why))
        return false;
    size = size_min(size, file->size - size_min(offset, file->size));
    if (*text)
        (*text)->size = 0;
    buffer_grow(text, size);
    ssize_t got = file_read_at(open_file->fd, (*text)->data, size, offset);
    const char *name = (const char *)file->name.data;
    if (got < 0)
        return fail_to_read(name, why);
    (*text)->size = size;
    return ((size_t)got == size && looks_the_same(open_file->fd, file)) || fail_file_changed(name, why);
}

static void release(range_reader *base)
{
    close_file((file_reader *)base);
    free(base);
}

range_reader *data_file_reader_new(const data_access *access)
{
    file_reader *self = allocate(1, sizeof *self);
    *self = (file_reader){{.read = read_range, .release = release}, .access = access};
    return &self->base;
}
