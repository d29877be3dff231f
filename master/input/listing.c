#include "master/input/listing.h"

#include "common/file.h"
#include "proto/chunk.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <stdlib.h>

typedef struct {
    char *path;
    dev_t device;
    ino_t inode;
    size_t parent; /* its own index for the top folder */
} folder;

typedef struct {
    const table_request *request;
    listing *list;
    failure *why;
    folder *folders; /* found under the path at hand, in the order that they are read */
    size_t folder_count;
    bool has_warned;
} lister;

static bool add_file(lister *state, const char *path, const struct stat *status)
{
    if (state->list->count == MAX_FILES)
        return fail(state->why, STATUS_INPUT, "%s: the table is over the limit of %d files",
                    show_path(path).text, MAX_FILES);
    bool is_regular = S_ISREG(status->st_mode);
    listed_file file = {string_printf("%s", path), is_regular, is_regular ? (uint64_t)status->st_size : 0,
                        file_modified_ns(status), status->st_ino};
    APPEND(state->list->files, state->list->count) = file;
    return true;
}

static void warn_of_partitions(lister *state, const char *path, const char *name)
{
    const char *equals = strchr(name, '=');
    if (state->has_warned || !equals || equals == name || !state->request->warn)
        return;
    state->has_warned = true;
    char *text = string_printf("%s: key=value folders add no columns; only what is in the files is read",
                               show_path(path).text);
    state->request->warn(state->request->warn_context, text);
    free(text);
}

/* A link to a folder above it would only list the same files again, without end. */
static bool leads_back(const lister *state, size_t parent, const struct stat *status)
{
    for (size_t i = parent;; i = state->folders[i].parent) {
        if (state->folders[i].device == status->st_dev && state->folders[i].inode == status->st_ino)
            return true;
        if (i == 0)
            return false;
    }
}

static void add_folder(lister *state, const char *path, const struct stat *status, size_t parent)
{
    folder found = {string_printf("%s", path), status->st_dev, status->st_ino, parent};
    APPEND(state->folders, state->folder_count) = found;
}

static bool add_entry(lister *state, size_t parent, int parent_fd, const char *name)
{
    const char *above = state->folders[parent].path;
    char *path = string_printf("%s%s%s", above, above[strlen(above) - 1] == '/' ? "" : "/", name);
    struct stat status;
    bool ok = fstatat(parent_fd, name, &status, 0) == 0 || fail_to_read(path, state->why);
    if (ok && !S_ISDIR(status.st_mode)) {
        ok = add_file(state, path, &status);
    } else if (ok && !leads_back(state, parent, &status)) {
        warn_of_partitions(state, path, name);
        add_folder(state, path, &status, parent);
    }
    free(path);
    return ok;
}

static bool read_folder(lister *state, size_t index)
{
    const char *path = state->folders[index].path;
    DIR *entries = opendir(path);
    if (!entries)
        return fail_to_read(path, state->why);
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            ok = errno == 0 || fail_to_read(path, state->why);
            break;
        }
        if (entry->d_name[0] != '.' && entry->d_name[0] != '_')
            ok = add_entry(state, index, dirfd(entries), entry->d_name);
    }
    closedir(entries);
    return ok;
}

static bool add_found(lister *state, const char *path, const struct stat *status)
{
    if (!S_ISDIR(status->st_mode))
        return add_file(state, path, status);
    add_folder(state, path, status, 0);
    bool ok = true;
    for (size_t i = 0; ok && i < state->folder_count; i++)
        ok = read_folder(state, i);
    while (state->folder_count)
        free(state->folders[--state->folder_count].path);
    return ok;
}

/* As in Hadoop, a wildcard passes over _SUCCESS and its like, unless the pattern spells out the underscore.
 */
static bool is_job_marker(const char *pattern, const char *match)
{
    bool is_spelled = pattern[0] == '_' || strstr(pattern, "/_");
    return !is_spelled && (match[0] == '_' || strstr(match, "/_"));
}

static bool add_match(lister *state, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return fail_to_read(path, state->why);
    return add_found(state, path, &status);
}

static int stops_glob(const char *path, int error)
{
    (void)path;
    return error != ENOENT && error != ENOTDIR;
}

static bool add_glob(lister *state, const char *pattern)
{
    glob_t matches = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE, stops_glob, &matches);
    bool ok = result == 0 || result == GLOB_NOMATCH || fail_to_read(pattern, state->why);
    /* The folders before the first wildcard are the user's own choice. */
    size_t fixed = strcspn(pattern, "*?[{\\");
    while (fixed && pattern[fixed - 1] != '/')
        fixed--;
    size_t used = 0;
    for (size_t i = 0; ok && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (!is_job_marker(pattern + fixed, path + size_min(fixed, strlen(path)))) {
            ok = add_match(state, path);
            used++;
        }
    }
    globfree(&matches);
    return ok && (used || fail(state->why, STATUS_INPUT, "no file matches %s", show_path(pattern).text));
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const listed_file *)a)->path, ((const listed_file *)b)->path);
}

static bool add_path(lister *state, const char *path)
{
    struct stat status = {0};
    if (strcmp(path, "-") == 0)
        return add_file(state, path, &status);
    if (stat(path, &status) == 0)
        return add_found(state, path, &status);
    return strpbrk(path, "*?[{") ? add_glob(state, path) : fail_to_read(path, state->why);
}

bool listing_make(const table_request *request, listing *list, failure *why)
{
    lister state = {.request = request, .list = list, .why = why};
    bool ok = true;
    for (size_t i = 0; ok && i < request->path_count; i++) {
        size_t first = list->count;
        ok = add_path(&state, request->paths[i]);
        if (list->count > first)
            qsort(list->files + first, list->count - first, sizeof *list->files, compare_paths);
    }
    free(state.folders);
    return ok;
}

void listing_free(listing *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->files[i].path);
    free(list->files);
    *list = (listing){0};
}
