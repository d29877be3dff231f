#include "storage/local/walk.h"

#include "storage/local/file.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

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

static bool visit_entry(walk *state, size_t parent, int parent_fd, const char *name)
{
    const char *above = state->folders[parent].path;
    char *path = string_printf("%s%s%s", above, above[strlen(above) - 1] == '/' ? "" : "/", name);
    struct stat status;
    bool is_found = fstatat(parent_fd, name, &status, 0) == 0, ok = true;
    if (!is_found || !S_ISDIR(status.st_mode)) {
        ok = state->visit(state->context, path, is_found ? &status : NULL, state->why);
    } else if (!leads_back(state, parent, &status)) {
        ok = state->visit(state->context, path, &status, state->why);
        add_folder(state, path, &status, parent);
    }
    free(path);
    return ok;
}

static bool read_folder(walk *state, size_t index)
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
        if (!walk_passes_over(entry->d_name))
            ok = visit_entry(state, index, dirfd(entries), entry->d_name);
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
    return ok;
}
