/* A pattern is cut at each **. Every piece is matched from all the folders that the pieces before it reach.
 */
#include "master/input/pattern.h"

#include "common/file.h"
#include "master/input/walk.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>

#define WILDCARDS "*?[{"

bool pattern_has_wildcard(const char *path)
{
    return strpbrk(path, WILDCARDS) != NULL;
}

void path_list_free(path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free((void *)list->paths);
    *list = (path_list){0};
}

/* As in Hadoop, a wildcard passes over _SUCCESS and its like, unless the pattern spells the underscore. */
static bool is_job_marker(const char *piece, const char *match)
{
    /* The folders before the first wildcard are the user's own choice. */
    size_t fixed = strcspn(piece, WILDCARDS "\\");
    while (fixed && piece[fixed - 1] != '/')
        fixed--;
    piece += fixed;
    match += strnlen(match, fixed);
    bool is_spelled = piece[0] == '_' || strstr(piece, "/_");
    return !is_spelled && (match[0] == '_' || strstr(match, "/_"));
}

static int stops_glob(const char *path, int error)
{
    (void)path;
    return error != ENOENT && error != ENOTDIR;
}

/* `folder` is a path and no pattern. It is empty or ends in a slash. */
static bool match_in(const char *folder, const char *piece, path_list *matches, failure *why)
{
    bytes whole = {0};
    for (const char *at = folder; *at; at++)
        bytes_printf(&whole, "%s%c", strchr(WILDCARDS "\\", *at) ? "\\" : "", *at);
    bytes_printf(&whole, "%s", *folder || *piece ? piece : "./");
    const char *pattern = (const char *)whole.data;
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT | GLOB_BRACE, stops_glob, &found);
    bool ok = result == 0 || result == GLOB_NOMATCH || fail_to_read(pattern, why);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (!is_job_marker(piece, path + strnlen(path, strlen(folder))))
            APPEND(matches->paths, matches->count) = string_printf("%s", path);
    }
    globfree(&found);
    bytes_free(&whole);
    return ok;
}

static bool keep_folder(void *context, const char *path, const struct stat *status, failure *why)
{
    path_list *folders = context;
    /* A link to nothing matters only if the next piece matches it. */
    if (!status)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || fail_to_read(path, why);
    if (S_ISDIR(status->st_mode))
        APPEND(folders->paths, folders->count) =
            string_printf("%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/");
    return true;
}

/* Replaces paths with those of them that are folders, and with `is_deep` all the folders below those. */
static bool take_folders(path_list *paths, bool is_deep, failure *why)
{
    path_list folders = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++) {
        const char *path = paths->paths[i];
        struct stat status;
        bool is_found = stat(path, &status) == 0;
        ok = keep_folder(&folders, path, is_found ? &status : NULL, why);
        if (ok && is_deep && is_found && S_ISDIR(status.st_mode))
            ok = walk_below(path, &status, keep_folder, &folders, why);
    }
    path_list_free(paths);
    *paths = folders;
    return ok;
}

/* Replaces folders with what the first `size` bytes of `pattern` match in them. */
static bool match_piece(path_list *paths, const char *pattern, size_t size, failure *why)
{
    char *piece = string_printf("%.*s", (int)size, pattern);
    path_list matches = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = match_in(paths->paths[i], piece, &matches, why);
    free(piece);
    path_list_free(paths);
    *paths = matches;
    return ok;
}

/* Finds the first **, or the end. False for one that glob() would take for a *, and so miss files. */
static bool find_piece_end(const char *pattern, const char **end)
{
    size_t open_braces = 0;
    const char *at = pattern;
    for (; *at && strncmp(at, "**", 2) != 0; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '{')
            open_braces++;
        else if (*at == '}' && open_braces)
            open_braces--;
    }
    *end = at;
    return !*at || (!open_braces && (at == pattern || at[-1] == '/') && (!at[2] || at[2] == '/'));
}

bool pattern_expand(const char *pattern, path_list *matches, failure *why)
{
    *matches = (path_list){0};
    APPEND(matches->paths, matches->count) = string_printf("%s", "");
    for (const char *piece = pattern, *end;;) {
        if (!find_piece_end(piece, &end))
            return fail(why, STATUS_USAGE,
                        "%s: ** must be a whole name outside braces, as in 'logs/**/*.csv'",
                        show_path(pattern).text);
        if (!match_piece(matches, piece, (size_t)(end - piece), why))
            return false;
        if (!*end)
            return matches->count || fail(why, STATUS_INPUT, "no file matches %s", show_path(pattern).text);
        piece = end + 2 + strspn(end + 2, "/");
        /* A ** at the end needs no walk here, since a folder is read to every depth. */
        if (!take_folders(matches, *piece, why))
            return false;
    }
}
