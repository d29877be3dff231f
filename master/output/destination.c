#include "master/output/destination.h"

#include "master/output/destination_path.h"
#include "proto/plan/job.h"
#include "storage/local/pending_file.h"
#include "storage/local/pending_folder.h"
#include "storage/local/stream_target.h"
#include "storage/s3/write/object_target.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct destination {
    output_target *target;
    const target_calls *calls;
    buffer *header;            /* compressed */
    file_assembler *assembler; /* or NULL */
    bool is_begun;             /* the file, or a part, is open and has its header */
    bool has_parts;
    uint64_t part_bytes; /* in the open part */

    /* Held for every call that changes a name, and never for a write, which may block. */
    pthread_mutex_t lock;
    bool abandoned;
};

/* Takes the lock either way. */
static bool lock_names(destination *out, failure *why)
{
    pthread_mutex_lock(&out->lock);
    errno = ECANCELED;
    return !out->abandoned || fail_to_write(&out->target->name, why);
}

static bool unlock_names(destination *out, bool result)
{
    pthread_mutex_unlock(&out->lock);
    return result;
}

static output_target *open_stream(int fd, const shown *name, failure *why)
{
    if (fd >= 0)
        return stream_target_new(fd, *name);
    if (errno == EISDIR)
        fail(why, STATUS_SYSTEM, "cannot write to %s: it is a folder; name a file, or give -o %s/ for parts",
             name->text, name->text);
    else
        fail_to_write(name, why);
    return NULL;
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

static output_target *open_path(const char *path, failure *why)
{
    shown name = show_path(path);
    int fd;
    char *followed = destination_follow(path, &fd);
    /* The kernel follows the links here, and may forbid one that a stranger left in a shared folder. */
    struct stat status;
    bool exists = followed && stat(path, &status) == 0;
    output_target *target = NULL;
    if (followed && fd >= 0)
        target = open_stream(copy_inherited(fd), &name, why);
    else if (exists && !S_ISREG(status.st_mode))
        target = open_stream(open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC), &name, why);
    else if (exists || errno == ENOENT)
        target = pending_file_open(followed, name, why);
    else
        fail_to_write(&name, why);
    free(followed);
    return target;
}

static output_target *open_target(const char *path, failure *why)
{
    if (!path || strcmp(path, "-") == 0)
        return open_stream(copy_inherited(STDOUT_FILENO), &(shown){"standard output"}, why);
    if (path_is_url(path))
        return object_target_new(path, why);
    return destination_is_folder(path) ? pending_folder_open(path, why) : open_path(path, why);
}

destination *destination_open(const char *path, span header, failure *why)
{
    output_target *target = open_target(path, why);
    if (!target)
        return NULL;
    destination *out = allocate(1, sizeof *out);
    *out = (destination){target, target->calls, .lock = PTHREAD_MUTEX_INITIALIZER};
    destination_set_form(out, header, destination_packing(path), "");
    return out;
}

void destination_set_form(destination *out, span header, compression packing, const char *part_extension)
{
    buffer_release(out->header);
    /* An empty header is compressed too, so that an empty output is a valid file. */
    out->header = compress_text(packing, header);
    out->target->part_extension = part_extension;
}

static bool begin_file(destination *out, failure *why)
{
    if (out->is_begun)
        return true;
    if (out->calls->begin_part &&
        !unlock_names(out, lock_names(out, why) && out->calls->begin_part(out->target, why)))
        return false;
    out->is_begun = out->has_parts = true;
    out->part_bytes = out->header->size;
    return out->calls->write(out->target, buffer_span(out->header), why);
}

bool destination_start(destination *out, size_t memory_bytes, failure *why)
{
    return !out->calls->start || out->calls->start(out->target, memory_bytes, why);
}

static bool write_on(void *context, span text, failure *why)
{
    destination *out = context;
    out->part_bytes += text.size;
    return !text.size || out->calls->write(out->target, text, why);
}

void destination_assemble(destination *out, file_assembler *assembler)
{
    out->assembler = assembler;
    buffer_release(out->header);
    out->header = buffer_copy(assembler->header);
}

static bool end_file(destination *out, bool must_sync, failure *why)
{
    bool was_begun = out->is_begun;
    out->is_begun = false;
    if (was_begun && out->assembler &&
        !out->assembler->end_file(out->assembler, (byte_sink){write_on, out}, why))
        return false;
    return !was_begun || !out->calls->flush || out->calls->flush(out->target, must_sync, why);
}

bool destination_write(destination *out, span rows, failure *why)
{
    if (!rows.size)
        return true;
    if (!begin_file(out, why) ||
        !(out->assembler ? out->assembler->add(out->assembler, rows, (byte_sink){write_on, out}, why)
                         : write_on(out, rows, why)))
        return false;
    return !out->calls->begin_part || out->part_bytes < PART_BYTES || end_file(out, false, why);
}

bool destination_share(destination *out, output_file **file, failure *why)
{
    *file = out->target->file;
    return !*file || begin_file(out, why);
}

const char *destination_staging(destination *out, bool for_other_users)
{
    const char *place = out->calls->staging(out->target, lock_names(out, &(failure){0}) && for_other_users);
    unlock_names(out, true);
    return place;
}

bool destination_adopt(destination *out, const unit_receipt *receipt, failure *why)
{
    if (!out->calls->adopt)
        return fail(why, STATUS_SYSTEM, "a worker wrote a part that was not asked for");
    out->has_parts = true;
    return end_file(out, false, why) &&
           unlock_names(out, lock_names(out, why) && out->calls->adopt(out->target, receipt, why));
}

ticket_state destination_fill_ticket(destination *out, upload_ticket *ticket, uint64_t place, int bell,
                                     failure *why)
{
    if (!out->calls->fill_ticket) {
        fail(why, STATUS_SYSTEM, "a worker began an upload that was not asked for");
        return TICKET_FAILED;
    }
    ticket_state state =
        lock_names(out, why) ? out->calls->fill_ticket(out->target, ticket, place, bell, why) : TICKET_FAILED;
    unlock_names(out, true);
    return state;
}

bool destination_replaces(const destination *out)
{
    return out->target->stake != STAKE_NONE;
}

bool destination_flush(destination *out, bool must_sync, failure *why)
{
    return (out->has_parts || begin_file(out, why)) && end_file(out, must_sync, why);
}

bool destination_prepare(destination *out, failure *why)
{
    return unlock_names(out, lock_names(out, why) &&
                                 (!out->calls->prepare || out->calls->prepare(out->target, why)));
}

static bool roll_back(destination *out, failure *why)
{
    pthread_mutex_lock(&out->lock);
    out->abandoned = true;
    return unlock_names(out, !out->calls->roll_back || out->calls->roll_back(out->target, why));
}

/* What replaces nothing goes first. If the process is killed half way, rows may then be in two places, but
 * never in none. */
static size_t order_commits(destination *const *outs, size_t count, destination **ordered)
{
    size_t taken = 0;
    for (commit_stake stake = STAKE_NONE; stake <= STAKE_IRREVOCABLE; stake++)
        for (size_t i = count; i-- > 0;)
            if (outs[i] && outs[i]->calls->commit && outs[i]->target->stake == stake)
                ordered[taken++] = outs[i];
    return taken;
}

bool destination_commit(destination *const *outs, size_t count, failure *why)
{
    destination **ordered = (destination **)allocate(count, sizeof *ordered);
    count = order_commits(outs, count, ordered);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        destination *out = ordered[i];
        ok = unlock_names(out, lock_names(out, why) && out->calls->commit(out->target, i + 1 == count, why));
    }
    for (size_t i = count; i-- > 0;) {
        failure worse;
        if (ok && ordered[i]->calls->keep)
            ordered[i]->calls->keep(ordered[i]->target);
        if (!ok && !roll_back(ordered[i], &worse)) {
            failure first = *why;
            fail(why, first.status, "%s; %s", first.text, worse.text);
        }
    }
    free((void *)ordered);
    return ok;
}

void destination_abandon(destination *out)
{
    roll_back(out, &(failure){0});
}

void destination_free(destination *out)
{
    if (!out)
        return;
    out->calls->release(out->target);
    if (out->assembler)
        out->assembler->release(out->assembler);
    buffer_release(out->header);
    pthread_mutex_destroy(&out->lock);
    free(out);
}
