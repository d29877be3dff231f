#include "master/input/listing.h"

#include "proto/plan/chunk.h"
#include "storage/local/file.h"
#include "storage/local/file_source.h"
#include "storage/local/pattern.h"
#include "storage/local/walk.h"
#include "storage/s3/read/object_source.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>

enum { FILES_AHEAD = 32 };

typedef struct {
    const table_request *request;
    listing *list;
    bool is_in_glob;
    void *matched; /* a tree of matched_file, for the glob at hand */
} lister;

typedef struct {
    const char *path;
    uint64_t inode;
    size_t index; /* in the listing */
} matched_file;

/* Equal inodes only show where to look: hard links are files of their own, and some mounts repeat numbers. */
static int compare_matched(const void *left, const void *right)
{
    const matched_file *a = left, *b = right;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    char *real_a = realpath(a->path, NULL), *real_b = realpath(b->path, NULL);
    int order = strcmp(real_a ? real_a : a->path, real_b ? real_b : b->path);
    free(real_a);
    free(real_b);
    return order;
}

/* Drops the last file if the glob has reached it before. The shortest path stays, whichever came first. */
static void drop_if_repeated(lister *state)
{
    listed_file *last = &state->list->files[state->list->count - 1];
    matched_file *entry = allocate(1, sizeof *entry);
    *entry = (matched_file){last->path, last->inode, state->list->count - 1};
    matched_file **found = tsearch(entry, &state->matched, compare_matched);
    if (!found)
        out_of_memory();
    if (*found == entry)
        return;
    free(entry);
    state->list->count--;
    listed_file *first = &state->list->files[(*found)->index];
    size_t length = strlen(last->path), first_length = strlen(first->path);
    bool is_better = length == first_length ? strcmp(last->path, first->path) < 0 : length < first_length;
    free(is_better ? first->path : last->path);
    if (is_better)
        (*found)->path = first->path = last->path;
}

void file_room_take(const table_request *request, size_t size)
{
    if (request->room)
        request->room->used_bytes += size;
}

void file_room_give_back(const table_request *request, size_t size)
{
    if (request->room)
        request->room->used_bytes -= size;
}

bool file_room_check(const table_request *request, failure *why)
{
    return !request->room || request->room->used_bytes <= request->room->most_bytes ||
           fail(why, STATUS_SYSTEM, "%s: the tables have too many files for this --memory; raise it",
                show_path(request->paths[0]).text);
}

static size_t listed_bytes(const listed_file *file)
{
    enum { MALLOC_BYTES = 16 };
    size_t version_bytes = file->version.data ? file->version.capacity + SLACK_BYTES + MALLOC_BYTES : 0;
    return sizeof *file + sizeof(void *) + strlen(file->path) + MALLOC_BYTES + version_bytes;
}

bool listing_add(const table_request *request, listing *list, listed_file file, failure *why)
{
    APPEND(list->files, list->count) = file;
    file_room_take(request, listed_bytes(&file));
    if (list->count > MAX_FILES)
        return fail(why, STATUS_INPUT, "%s: the table is over the limit of %d files",
                    show_path(file.path).text, MAX_FILES);
    return file_room_check(request, why);
}

static bool add_listed(void *context, listed_file file, failure *why)
{
    lister *state = context;
    if (!listing_add(state->request, state->list, file, why))
        return false;
    if (state->is_in_glob)
        drop_if_repeated(state);
    return true;
}

static bool add_file(lister *state, const char *path, const struct stat *status, failure *why)
{
    bool is_regular = S_ISREG(status->st_mode);
    return add_listed(state,
                      (listed_file){string_printf("%s", path), is_regular,
                                    is_regular ? (uint64_t)status->st_size : 0, file_modified_ns(status),
                                    status->st_dev, status->st_ino, .calls = &local_file_calls},
                      why);
}

static bool add_entry(void *context, const char *path, const struct stat *status, failure *why)
{
    if (!status)
        return fail_to_read(path, why);
    return S_ISDIR(status->st_mode) || add_file(context, path, status, why);
}

static bool add_found(lister *state, const char *path, const struct stat *status, failure *why)
{
    return S_ISDIR(status->st_mode) ? walk_below(path, status, add_entry, state, why)
                                    : add_file(state, path, status, why);
}

static bool add_glob(lister *state, const char *pattern, failure *why)
{
    path_list matches;
    bool ok = pattern_expand(pattern, &matches, why);
    state->is_in_glob = true;
    file_status *some = allocate(size_min(matches.count, STATUSES_AT_ONCE) + 1, sizeof *some);
    for (size_t first = 0; ok && first < matches.count; first += STATUSES_AT_ONCE) {
        size_t count = size_min(matches.count - first, STATUSES_AT_ONCE);
        for (size_t i = 0; i < count; i++)
            some[i].path = matches.paths[first + i];
        statuses_fill(AT_FDCWD, some, count);
        for (const file_status *file = some; ok && file < some + count; file++) {
            errno = file->error;
            ok = file->error ? fail_to_read(file->path, why)
                             : add_found(state, file->path, &file->status, why);
        }
    }
    free(some);
    state->is_in_glob = false;
    tdestroy(state->matched, free);
    state->matched = NULL;
    path_list_free(&matches);
    return ok;
}

static bool add_path(lister *state, const char *path, failure *why)
{
    if (path_is_url(path))
        return object_source_list(path, add_listed, state, why);
    struct stat status = {0};
    if (strcmp(path, "-") == 0) {
        fstat(STDIN_FILENO, &status);
        status.st_mode = S_IFIFO; /* even a file is read from where it stands, like a pipe */
        return add_file(state, path, &status, why);
    }
    if (stat(path, &status) == 0)
        return add_found(state, path, &status, why);
    return pattern_has_wildcard(path) ? add_glob(state, path, why) : fail_to_read(path, why);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const listed_file *)a)->path, ((const listed_file *)b)->path);
}

bool listing_make(const table_request *request, listing *list, failure *why)
{
    lister state = {.request = request, .list = list};
    bool ok = true;
    for (size_t i = 0; ok && i < request->path_count; i++) {
        size_t first = list->count;
        ok = add_path(&state, request->paths[i], why);
        if (list->count > first)
            qsort(list->files + first, list->count - first, sizeof *list->files, compare_paths);
    }
    return ok;
}

void listing_expect(const listing *list, size_t first, uint64_t bytes_each)
{
    const listed_file *file = &list->files[first];
    if (file->calls->expect)
        file->calls->expect(file, size_min(list->count - first, FILES_AHEAD), bytes_each);
}

void listing_own(const table_request *request, listing *list)
{
    if (!list->is_borrowed)
        return;
    listing copy = {0};
    for (size_t i = 0; i < list->count; i++) {
        listed_file file = list->files[i];
        file.path = string_printf("%s", file.path);
        file.version = file.version.data ? bytes_copy(bytes_span(&file.version)) : (bytes){0};
        APPEND(copy.files, copy.count) = file;
        file_room_take(request, listed_bytes(&file));
    }
    *list = copy;
}

void listing_free(listing *list)
{
    if (list->is_borrowed)
        *list = (listing){0};
    for (size_t i = 0; i < list->count; i++)
        listed_file_free(&list->files[i]);
    free(list->files);
    *list = (listing){0};
}
