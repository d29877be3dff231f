#include "storage/local/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

static uint64_t temp_limit_bytes;
static atomic_uint_least64_t temp_bytes;

ssize_t file_read_at(int fd, void *to, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)to + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

bool file_write(int fd, span text)
{
    while (text.size) {
        ssize_t put = write(fd, text.data, text.size);
        if (put >= 0)
            text = span_from(text, (size_t)put);
        else if (errno == EAGAIN) /* a parent may hand us a pipe that does not block */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_write_at(int fd, span text, uint64_t offset)
{
    for (size_t done = 0; done < text.size;) {
        ssize_t put = pwrite(fd, text.data + done, text.size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return false;
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

bool file_close(int *fd)
{
    int closed = *fd;
    *fd = -1;
    return closed < 0 || close(closed) == 0;
}

static int open_nameless(const char *folder)
{
    int fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0 || errno != EOPNOTSUPP)
        return fd;
    /* NFS has no nameless files. */
    char *path = string_printf("%s/.mtjoin-XXXXXX", folder);
    fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0)
        unlink(path);
    free(path);
    return fd;
}

void temp_files_limit(uint64_t size)
{
    temp_limit_bytes = size;
}

static bool write_temp_file(temp_file *file, span text, failure *why)
{
    if (!file->is_open) {
        file->fd = open_nameless(file->folder);
        file->is_open = file->fd >= 0;
    }
    if (!file->is_open || !file_write(file->fd, text))
        return fail(why, STATUS_SYSTEM, "cannot write a temporary file in %s: %m; see --temp-dir",
                    show_path(file->folder).text);
    return true;
}

bool temp_file_append(temp_file *file, span text, failure *why)
{
    uint64_t total = atomic_fetch_add(&temp_bytes, text.size) + text.size;
    bool ok = temp_limit_bytes && total > temp_limit_bytes
                  ? fail(why, STATUS_SYSTEM,
                         "the temporary files in %s would pass --temp-limit; raise that, or --memory",
                         show_path(file->folder).text)
                  : write_temp_file(file, text, why);
    if (ok)
        file->size += text.size;
    else
        temp_bytes -= text.size;
    return ok;
}

bool temp_file_read(const temp_file *file, void *to, size_t size, uint64_t offset, failure *why)
{
    errno = EIO;
    return file_read_at(file->fd, to, size, offset) == (ssize_t)size ||
           fail(why, STATUS_SYSTEM, "cannot read a temporary file in %s: %m", show_path(file->folder).text);
}

void temp_file_close(temp_file *file)
{
    if (file->is_open)
        close(file->fd);
    temp_bytes -= file->size;
    *file = (temp_file){.folder = file->folder};
}

bool temp_file_try(const char *folder)
{
    int fd = open_nameless(folder);
    return fd >= 0 && close(fd) == 0;
}

exit_status status_of_read_error(void)
{
    return errno == EMFILE || errno == ENFILE || errno == ENOMEM ? STATUS_SYSTEM : STATUS_INPUT;
}

bool fail_to_read(const char *path, failure *why)
{
    return fail(why, status_of_read_error(), "cannot read %s: %m", show_path(path).text);
}

uint64_t file_modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

bool file_is_unchanged(const struct stat *now, uint64_t size, uint64_t modified_ns)
{
    return S_ISREG(now->st_mode) && (uint64_t)now->st_size == size && file_modified_ns(now) == modified_ns;
}

bool fail_file_changed(const char *path, failure *why)
{
    return fail(why, STATUS_INPUT, "%s changed while it was being read", show_path(path).text);
}

uint64_t file_fingerprint(int fd, uint64_t size)
{
    uint8_t ends[2][4 * KIB] = {{0}};
    size_t length = size_min(size, sizeof ends[0]);
    file_read_at(fd, ends[0], length, 0);
    file_read_at(fd, ends[1], length, size - length);
    return XXH3_64bits(ends, sizeof ends);
}
