#include "storage/local/stream_target.h"

#include "storage/local/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define PIPE_BYTES MIB

typedef struct {
    output_target base;
    int fd;
} stream_target;

static bool write_text(output_target *base, span text, failure *why)
{
    return file_write(((stream_target *)base)->fd, text) || fail_to_write(&base->name, why);
}

/* It may be a file that the shell opened. Pipes and most devices cannot be synced. */
static bool flush(output_target *base, bool must_sync, failure *why)
{
    stream_target *self = (stream_target *)base;
    bool is_synced = !must_sync || fdatasync(self->fd) == 0 || errno == EINVAL || errno == EROFS;
    return (is_synced && file_close(&self->fd)) || fail_to_write(&base->name, why);
}

static void release(output_target *base)
{
    file_close(&((stream_target *)base)->fd);
    free(base);
}

output_target *stream_target_new(int fd, shown name)
{
    static const target_calls calls = {.write = write_text, .flush = flush, .release = release};
    /* A pipe of the usual 64 KiB makes writer and reader take turns. */
    int pipe_bytes = fcntl(fd, F_GETPIPE_SZ);
    if (pipe_bytes > 0 && pipe_bytes < (int)PIPE_BYTES)
        fcntl(fd, F_SETPIPE_SZ, (int)PIPE_BYTES);
    stream_target *self = allocate(1, sizeof *self);
    *self = (stream_target){{&calls, .name = name}, fd};
    return &self->base;
}
