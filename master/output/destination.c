/* Nothing is synced to disk: the promise is against a failed job, not against a power cut. */
#include "master/output/destination.h"

#include "master/output/destination_path.h"
#include "proto/plan/job.h"
#include "storage/local/file.h"
#include "storage/local/pending_file.h"
#include "storage/local/pending_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIPE_BYTES MIB

typedef enum { TO_STREAM, TO_FILE, TO_FOLDER } destination_kind;

/* The stream, file or part that is being written. */
typedef struct {
    int fd;            /* or -1 */
    output_file *file; /* NULL for a stream */
    bool has_header;
} open_output;

struct destination {
    destination_kind kind;
    shown name;
    buffer *header; /* compressed */
    open_output current;
    bool finished;

    /* Guards the rest, and so every change to a name on disk. It is never held during a write, which may
     * block. */
    pthread_mutex_t lock;
    bool abandoned;
    pending_file file;
    pending_folder folder;
};

/* Takes the lock either way. False if the output was abandoned. */
static bool lock_names(destination *out)
{
    pthread_mutex_lock(&out->lock);
    errno = ECANCELED;
    return !out->abandoned;
}

static bool unlock_names(destination *out, bool result)
{
    int cause = errno;
    pthread_mutex_unlock(&out->lock);
    errno = cause;
    return result;
}

static bool begin_output(destination *out, int fd)
{
    out->current = (open_output){.fd = fd};
    if (fd < 0)
        return false;
    if (out->kind != TO_STREAM)
        out->current.file = output_file_new(fd, out->name);
    /* A pipe of the usual 64 KiB makes writer and reader take turns. */
    int pipe_bytes = fcntl(fd, F_GETPIPE_SZ);
    if (pipe_bytes > 0 && pipe_bytes < (int)PIPE_BYTES)
        fcntl(fd, F_SETPIPE_SZ, (int)PIPE_BYTES);
    return true;
}

/* A copy shares the descriptor's position, and its appending, with whoever gave it to us. */
static int copy_inherited(int fd)
{
    bool is_inherited = fcntl(fd, F_GETFD) == 0; /* ours all close on exec */
    if (is_inherited && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
        return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    errno = EBADF;
    return -1;
}

static int open_path(destination *out, const char *path)
{
    int fd;
    char *target = destination_follow(path, &fd);
    if (!target)
        return -1;
    /* The kernel follows the links here, and may forbid one that a stranger left in a shared folder. */
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (fd >= 0) {
        fd = copy_inherited(fd);
    } else if (exists && !S_ISREG(status.st_mode)) {
        fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    } else if (exists || errno == ENOENT) {
        out->kind = TO_FILE;
        fd = pending_file_open(&out->file, target);
    }
    free(target);
    return fd;
}

static bool open_kind(destination *out, const char *path, failure *why)
{
    bool is_standard = !path || strcmp(path, "-") == 0;
    out->name = show_path(is_standard ? "standard output" : path);
    if (!is_standard && destination_is_folder(path)) {
        out->kind = TO_FOLDER;
        return pending_folder_open(&out->folder, path, why);
    }
    if (begin_output(out, is_standard ? copy_inherited(STDOUT_FILENO) : open_path(out, path)))
        return true;
    if (errno == EISDIR)
        return fail(why, STATUS_SYSTEM,
                    "cannot write to %s: it is a folder; name a file, or give -o %s/ for parts",
                    out->name.text, out->name.text);
    return fail_to_write(&out->name, why);
}

destination *destination_open(const char *path, span header, failure *why)
{
    destination *out = allocate(1, sizeof *out);
    out->current.fd = -1;
    pthread_mutex_init(&out->lock, NULL);
    if (!open_kind(out, path, why)) {
        destination_free(out);
        return NULL;
    }
    /* An empty header is compressed too, so that an empty output is a valid file. */
    out->header = compress_text(destination_packing(path), header);
    return out;
}

static bool append(const open_output *to, span text)
{
    return to->file ? output_file_append(to->file, text) : file_write(to->fd, text);
}

static bool put_rows(destination *out, span rows)
{
    if (out->kind == TO_FOLDER && out->current.fd < 0 &&
        !unlock_names(out, lock_names(out) && begin_output(out, pending_folder_add(&out->folder))))
        return false;
    if (!out->current.has_header && !append(&out->current, buffer_span(out->header)))
        return false;
    out->current.has_header = true;
    return append(&out->current, rows);
}

/* On NFS it is close() that reports a full disk. */
static bool end_output(destination *out)
{
    open_output ended = out->current;
    out->current = (open_output){.fd = -1};
    bool is_cut = output_file_end(ended.file);
    return ended.fd < 0 || (close(ended.fd) == 0 && is_cut);
}

bool destination_write(destination *out, span rows, failure *why)
{
    if (!rows.size)
        return true;
    bool ok = put_rows(out, rows);
    if (ok && out->kind == TO_FOLDER && output_file_size(out->current.file) >= PART_BYTES)
        ok = end_output(out);
    return ok || fail_to_write(&out->name, why);
}

bool destination_share(destination *out, output_file **file, failure *why)
{
    *file = out->kind == TO_FILE ? out->current.file : NULL;
    return !*file || put_rows(out, (span){0}) || fail_to_write(&out->name, why);
}

const char *destination_staging(const destination *out)
{
    return out->folder.staging;
}

bool destination_adopt(destination *out, const char *name, failure *why)
{
    if (!end_output(out))
        return fail_to_write(&out->name, why);
    return unlock_names(out, lock_names(out) && pending_folder_adopt(&out->folder, name)) ||
           fail(why, STATUS_SYSTEM, "cannot take the part %s into %s: %m", show_path(name).text,
                out->name.text);
}

static bool finish_names(destination *out)
{
    if (out->kind == TO_FOLDER)
        return pending_folder_finish(&out->folder);
    return out->kind == TO_STREAM || pending_file_finish(&out->file, out->current.fd);
}

bool destination_finish(destination *out, failure *why)
{
    if (out->finished)
        return true;
    bool has_parts = out->folder.parts > 0;
    out->finished = (has_parts || put_rows(out, (span){0})) &&
                    unlock_names(out, lock_names(out) && finish_names(out)) && end_output(out);
    return out->finished || fail_to_write(&out->name, why);
}

static bool publish_names(destination *out)
{
    if (out->kind == TO_FOLDER)
        return pending_folder_publish(&out->folder);
    return out->kind == TO_STREAM || pending_file_publish(&out->file);
}

bool destination_publish(destination *out, failure *why)
{
    return destination_finish(out, why) &&
           (unlock_names(out, lock_names(out) && publish_names(out)) || fail_to_write(&out->name, why));
}

void destination_abandon(destination *out)
{
    lock_names(out);
    out->abandoned = true;
    pending_file_drop(&out->file);
    pending_folder_drop(&out->folder);
    unlock_names(out, true);
}

void destination_free(destination *out)
{
    if (!out)
        return;
    /* First, or NFS would keep the open file under another name, and its folder with it. */
    end_output(out);
    destination_abandon(out);
    pending_folder_free(&out->folder);
    buffer_release(out->header);
    pthread_mutex_destroy(&out->lock);
    free(out);
}
