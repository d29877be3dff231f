#include "storage/local/output_file.h"

#include "storage/local/file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_AHEAD_BYTES (32 * MIB)
/* A mapped file takes memory a huge page at a time, which a short one would waste. */
#define MAPPED_FROM_BYTES (8 * MIB)
/* The disk is given this much at a time, and as much is left alone, since threads may still be filling it. */
#define WRITE_BEHIND_BYTES (8 * MIB)
/* One mapping serves for the whole file, since each new one would stop every thread's page faults. */
#define MAPPING_BYTES ((size_t)256 << 30)

struct output_file {
    int fd;
    shown name;
    atomic_uint_least64_t claimed_bytes, reserved_bytes, flushed_bytes;
    bool reserves, writes_behind;
    pthread_mutex_t reserving;
    uint8_t *mapping; /* or NULL */
};

output_file *output_file_new(int fd, shown name)
{
    /* On these, writing to reserved blocks costs less, and cannot find the disk full. Elsewhere reserving can
     * do harm: it turns off btrfs's compression. */
    struct statfs filesystem;
    bool reserves = fstatfs(fd, &filesystem) == 0 &&
                    (filesystem.f_type == EXT4_SUPER_MAGIC || filesystem.f_type == XFS_SUPER_MAGIC);
    output_file *file = allocate(1, sizeof *file);
    *file =
        (output_file){.fd = fd, .name = name, .reserves = reserves, .reserving = PTHREAD_MUTEX_INITIALIZER};
    return file;
}

bool fail_to_write(const shown *name, failure *why)
{
    return fail(why, STATUS_SYSTEM, "cannot write to %s: %m", name->text);
}

const shown *output_file_name(const output_file *file)
{
    return &file->name;
}

void output_file_map(output_file *file)
{
    void *mapping =
        file->reserves ? mmap(NULL, MAPPING_BYTES, PROT_WRITE, MAP_SHARED, file->fd, 0) : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return;
    madvise(mapping, MAPPING_BYTES, MADV_HUGEPAGE);
    file->mapping = mapping;
}

void output_file_write_behind(output_file *file)
{
    file->writes_behind = true;
}

static void start_writeback(output_file *file, uint64_t written_end)
{
    uint64_t from = file->flushed_bytes;
    if (file->writes_behind && written_end >= from + 2 * WRITE_BEHIND_BYTES &&
        atomic_compare_exchange_strong(&file->flushed_bytes, &from, from + WRITE_BEHIND_BYTES))
        sync_file_range(file->fd, (off_t)from, WRITE_BEHIND_BYTES, SYNC_FILE_RANGE_WRITE);
}

uint64_t output_file_claim(output_file *file, uint64_t size)
{
    return atomic_fetch_add(&file->claimed_bytes, size);
}

/* Whether the disk is really full is for the write to say. */
static bool reserve(output_file *file, uint64_t end)
{
    /* The kernel reads ahead of a mapped write, in huge pages only if the file goes on that far. */
    uint64_t needed = end + (file->mapping && end > MAPPED_FROM_BYTES ? 2 * OUTPUT_FILE_MAPPED_BYTES : 0);
    if (needed <= file->reserved_bytes)
        return true;
    pthread_mutex_lock(&file->reserving);
    uint64_t from = file->reserved_bytes, to = needed + size_min(needed, MOST_AHEAD_BYTES);
    if (file->reserves && needed > from) {
        file->reserves = fallocate(file->fd, 0, (off_t)from, (off_t)(to - from)) == 0;
        file->reserved_bytes = file->reserves ? to : from;
    }
    pthread_mutex_unlock(&file->reserving);
    return needed <= file->reserved_bytes;
}

/* Faulting the pages in first turns what would be SIGBUS into an error. */
static bool copy_in(const output_file *file, uint64_t offset, span text)
{
    size_t lead = offset % (size_t)getpagesize();
    uint8_t *pages = file->mapping + offset - lead;
    bool is_there = madvise(pages, lead + text.size, MADV_POPULATE_WRITE) == 0;
    if (is_there)
        memcpy(pages + lead, text.data, text.size);
    madvise(pages, lead + text.size, MADV_DONTNEED);
    return is_there;
}

bool output_file_write_at(output_file *file, uint64_t offset, span text)
{
    uint64_t end = offset + text.size;
    bool maps = reserve(file, end) && file->mapping && offset >= MAPPED_FROM_BYTES && end <= MAPPING_BYTES;
    while (maps && text.size) {
        span piece = {text.data, size_min(text.size, OUTPUT_FILE_MAPPED_BYTES / 2)};
        if (!copy_in(file, offset, piece))
            break;
        offset += piece.size;
        text = span_from(text, piece.size);
    }
    start_writeback(file, end);
    return file_write_at(file->fd, text, offset);
}

bool output_file_append(output_file *file, span text)
{
    return output_file_write_at(file, output_file_claim(file, text.size), text);
}

uint64_t output_file_size(const output_file *file)
{
    return file->claimed_bytes;
}

bool output_file_end(output_file *file)
{
    if (!file)
        return true;
    if (file->mapping)
        munmap(file->mapping, MAPPING_BYTES);
    /* A reservation that failed may have lengthened it too. */
    bool ok = ftruncate(file->fd, (off_t)file->claimed_bytes) == 0;
    if (ok && file->writes_behind)
        sync_file_range(file->fd, (off_t)file->flushed_bytes, 0, SYNC_FILE_RANGE_WRITE);
    free(file);
    return ok;
}
