#include "storage/local/file_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

/* Enough for table_open() to look at nearly any pipe without the disk. */
#define KEPT_IN_MEMORY_BYTES MIB

typedef struct {
    byte_stream base;
    const listed_file *file;
    int fd;
    uint64_t at;
} file_source;

static bool check_unchanged(const file_source *self, failure *why)
{
    struct stat now;
    if (fstat(self->fd, &now) != 0)
        return fail_to_read(self->base.name, why);
    const listed_file *file = self->file;
    return (now.st_ino == file->inode && file_is_unchanged(&now, file->size, file->modified_ns)) ||
           fail_file_changed(file->path, why);
}

static ssize_t read_file(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    file_source *self = (file_source *)base;
    if (self->at && self->at == self->file->size)
        return 0;
    /* Files in /proc hold text though their size is 0. */
    size_t left = self->file->size ? self->file->size - self->at : size;
    ssize_t got = file_read_at(self->fd, to, size_min(size, left), self->at);
    if (got < 0) {
        fail_to_read(base->name, why);
        return -1;
    }
    self->at += (size_t)got;
    /* A file that was cut short is caught before its last, partial row can be taken for a bad one. */
    bool is_last = got == 0 || self->at == self->file->size || (size_t)got < size_min(size, left);
    return is_last && !check_unchanged(self, why) ? -1 : got;
}

static ssize_t read_at(byte_stream *base, uint8_t *to, size_t size, uint64_t offset, failure *why)
{
    ssize_t got = file_read_at(((file_source *)base)->fd, to, size, offset);
    if (got < 0)
        fail_to_read(base->name, why);
    return got < 0 || check_unchanged((file_source *)base, why) ? got : -1;
}

static void close_file(byte_stream *base)
{
    close(file_stream_descriptor(base));
}

byte_stream *file_stream_open(const listed_file *file, failure *why)
{
    /* O_NONBLOCK, in case a FIFO has taken the file's place. */
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        fail_to_read(file->path, why);
        return NULL;
    }
    file_source *self = allocate(1, sizeof *self);
    *self = (file_source){
        {.produce = read_file, .release = close_file, .name = file->path, .read_at = read_at}, file, fd, 0};
    /* A small file is checked once, by the read that takes it all. */
    if ((file->size && file->size <= BYTE_STREAM_FIRST_LOOK_BYTES) || check_unchanged(self, why))
        return &self->base;
    byte_stream_free(&self->base);
    return NULL;
}

int file_stream_descriptor(const byte_stream *file)
{
    return ((const file_source *)file)->fd;
}

typedef struct {
    byte_stream base;
    pipe_state *state;
    int stop_bell;
    uint64_t at;
} pipe_source;

static ssize_t replay(const pipe_source *self, uint8_t *to, size_t size, failure *why)
{
    const pipe_state *state = self->state;
    if (self->at < state->start.size) {
        size = size_min(size, state->start.size - self->at);
        memcpy(to, state->start.data + self->at, size);
        return (ssize_t)size;
    }
    uint64_t offset = self->at - state->start.size;
    if (offset >= state->spool.size) {
        fail(why, STATUS_SYSTEM, "%s cannot be read a second time", show_path(self->base.name).text);
        return -1;
    }
    size = size_min(size, state->spool.size - offset);
    return temp_file_read(&state->spool, to, size, offset, why) ? (ssize_t)size : -1;
}

static ssize_t wait_and_read(const pipe_source *self, uint8_t *to, size_t size)
{
    for (;;) {
        /* A FIFO that has had no writer yet reads as ended, but polls as silent. */
        struct pollfd waits[] = {{self->state->fd, POLLIN, 0}, {self->stop_bell, POLLIN, 0}};
        int ready = poll(waits, COUNT_OF(waits), self->state->impatient ? 0 : -1);
        if (ready == 0 || waits[1].revents) {
            errno = ECANCELED;
            return -1;
        }
        ssize_t got = ready < 0 ? -1 : read(self->state->fd, to, size);
        if (got >= 0 || (errno != EINTR && errno != EAGAIN))
            return got;
    }
}

static void keep(pipe_state *state, span text)
{
    if (state->spool.size == 0 && state->start.size + text.size <= KEPT_IN_MEMORY_BYTES)
        bytes_append(&state->start, text);
    else
        temp_file_append(&state->spool, text, &state->broken);
}

static ssize_t read_fresh(const pipe_source *self, uint8_t *to, size_t size, failure *why)
{
    pipe_state *state = self->state;
    ssize_t got = state->ended ? 0 : wait_and_read(self, to, size);
    if (got < 0) {
        fail_to_read(self->base.name, why);
        return -1;
    }
    state->ended = got == 0;
    state->size += (size_t)got;
    if (state->keep && got)
        keep(state, (span){to, (size_t)got});
    return got;
}

static ssize_t read_pipe(byte_stream *base, uint8_t *to, size_t size, failure *why)
{
    pipe_source *self = (pipe_source *)base;
    ssize_t got =
        self->at < self->state->size ? replay(self, to, size, why) : read_fresh(self, to, size, why);
    if (self->state->broken.status != STATUS_OK) {
        *why = self->state->broken;
        return -1;
    }
    self->at += got > 0 ? (size_t)got : 0;
    return got;
}

byte_stream *pipe_stream_open(const char *path, pipe_state *state, int stop_bell, failure *why)
{
    if (!state->is_open) {
        state->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                           : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (state->fd < 0) {
            fail_to_read(path, why);
            return NULL;
        }
        state->is_open = true;
        fcntl(state->fd, F_SETPIPE_SZ, (int)MIB); /* fewer wake-ups, where it is allowed */
    }
    pipe_source *self = allocate(1, sizeof *self);
    *self = (pipe_source){{.produce = read_pipe, .name = path}, state, stop_bell, 0};
    return &self->base;
}

void pipe_state_close(pipe_state *state)
{
    if (state->is_open)
        close(state->fd);
    bytes_free(&state->start);
    temp_file_close(&state->spool);
}
