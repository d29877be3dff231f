#include "storage/local/walk.h"

#include "common/base/machine.h"
#include "common/base/thread.h"
#include "storage/local/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { FILES_IN_A_TURN = 32, FILES_FOR_A_THREAD = 512 };

typedef struct {
    int folder;
    file_status *files;
    size_t count;
    atomic_size_t next;
} status_work;

static void *fill_some(void *context)
{
    status_work *work = context;
    for (size_t first; (first = atomic_fetch_add(&work->next, FILES_IN_A_TURN)) < work->count;)
        for (file_status *file = work->files + first;
             file < work->files + size_min(first + FILES_IN_A_TURN, work->count); file++)
            file->error = fstatat(work->folder, file->path, &file->status, 0) == 0 ? 0 : errno;
    return NULL;
}

void statuses_fill(int folder, file_status *files, size_t count)
{
    static atomic_size_t cpus;
    status_work work = {folder, files, count, 0};
    pthread_t others[STATUSES_AT_ONCE / FILES_FOR_A_THREAD];
    size_t threads = size_min(count / FILES_FOR_A_THREAD, COUNT_OF(others)), started = 0;
    if (threads > 1 && !cpus)
        cpus = size_max(machine_allowance().milli_cpus / 1000, 1);
    failure ignored; /* this thread can do it all */
    while (started + 1 < size_min(threads, cpus) &&
           thread_try(&others[started], "mtjoin-list", fill_some, &work, &ignored))
        started++;
    fill_some(&work);
    while (started)
        pthread_join(others[--started], NULL);
}

typedef struct {
    char *path;
    dev_t device;
    ino_t inode;
    size_t parent; /* its own index for the top folder */
} folder;

typedef struct {
    walk_visitor *visit;
    void *context;
    failure *why;
    folder *folders; /* in the order that they are read */
    size_t folder_count;
    bytes path; /* of the entry at hand */
} walk;

/* A link to a folder above it would only list the same files again, without end. */
static bool leads_back(const walk *state, size_t parent, const struct stat *status)
{
    for (size_t i = parent;; i = state->folders[i].parent) {
        if (state->folders[i].device == status->st_dev && state->folders[i].inode == status->st_ino)
            return true;
        if (i == 0)
            return false;
    }
}

static void add_folder(walk *state, const char *path, const struct stat *status, size_t parent)
{
    folder found = {string_printf("%s", path), status->st_dev, status->st_ino, parent};
    APPEND(state->folders, state->folder_count) = found;
}

static bool visit_entry(walk *state, size_t parent, const file_status *entry)
{
    const char *above = state->folders[parent].path;
    bytes *path = &state->path;
    path->size = 0;
    bytes_append(path, span_of(above));
    bytes_append(path, span_of(above[path->size - 1] == '/' ? "" : "/"));
    bytes_append(path, span_of(entry->path));
    bool is_folder = !entry->error && S_ISDIR(entry->status.st_mode);
    if (is_folder && leads_back(state, parent, &entry->status))
        return true;
    if (is_folder)
        add_folder(state, (const char *)path->data, &entry->status, parent);
    errno = entry->error;
    return state->visit(state->context, (const char *)path->data, entry->error ? NULL : &entry->status,
                        state->why);
}

/* The names are the caller's, after a failure too. */
static bool read_names(DIR *entries, file_status **some, size_t *count)
{
    while (*count < STATUSES_AT_ONCE) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry)
            return errno == 0;
        if (!walk_passes_over(entry->d_name))
            APPEND(*some, *count).path = (const char *)bytes_copy(span_of(entry->d_name)).data;
    }
    return true;
}

static bool read_folder(walk *state, size_t index)
{
    const char *path = state->folders[index].path;
    DIR *entries = opendir(path);
    if (!entries)
        return fail_to_read(path, state->why);
    bool ok = true;
    for (size_t count = STATUSES_AT_ONCE; ok && count == STATUSES_AT_ONCE;) {
        file_status *some = NULL;
        count = 0;
        ok = read_names(entries, &some, &count) || fail_to_read(path, state->why);
        statuses_fill(dirfd(entries), some, count);
        for (size_t i = 0; i < count; i++) {
            ok = ok && visit_entry(state, index, &some[i]);
            free((void *)some[i].path);
        }
        free(some);
    }
    closedir(entries);
    return ok;
}

bool walk_below(const char *path, const struct stat *status, walk_visitor *visit, void *context, failure *why)
{
    walk state = {.visit = visit, .context = context, .why = why};
    add_folder(&state, path, status, 0);
    bool ok = true;
    for (size_t i = 0; ok && i < state.folder_count; i++)
        ok = read_folder(&state, i);
    for (size_t i = 0; i < state.folder_count; i++)
        free(state.folders[i].path);
    free(state.folders);
    bytes_free(&state.path);
    return ok;
}
