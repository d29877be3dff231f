/* Braces are spelled out first. Each name in a pattern is then matched in all the folders that those before
 * it reach. */
#include "storage/local/pattern.h"

#include "storage/local/file.h"
#include "storage/local/walk.h"

#include <errno.h>
#include <fnmatch.h>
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

/* glob() passes over names that start with a dot unless the pattern spells it, but then gives . and .. too.
 */
static bool is_passed_over(const char *pattern, const char *name)
{
    bool is_dots = strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
    return pattern_has_wildcard(pattern) && walk_passes_over(name) &&
           (is_dots || !strchr("._", *name) || pattern[*pattern == '\\'] != *name);
}

static int stops_glob(const char *path, int error)
{
    (void)path;
    return error != ENOENT && error != ENOTDIR;
}

/* `folder` is a path and no pattern. It is empty or ends in a slash. */
static bool match_in(const char *folder, const char *name, path_list *matches, failure *why)
{
    bytes whole = {0};
    for (const char *at = folder; *at; at++)
        bytes_printf(&whole, "%s%c", strchr(WILDCARDS "\\", *at) ? "\\" : "", *at);
    bytes_printf(&whole, "%s", name);
    const char *pattern = (const char *)whole.data;
    glob_t found = {0};
    int result = glob(pattern, GLOB_NOSORT, stops_glob, &found);
    bool ok = result == 0 || result == GLOB_NOMATCH || fail_to_read(pattern, why);
    for (size_t i = 0; ok && i < found.gl_pathc; i++) {
        const char *path = found.gl_pathv[i];
        if (!is_passed_over(name, basename(path)))
            APPEND(matches->paths, matches->count) = string_printf("%s", path);
    }
    globfree(&found);
    bytes_free(&whole);
    return ok;
}

static bool keep_folder(void *context, const char *path, const struct stat *status, failure *why)
{
    path_list *folders = context;
    /* A link to nothing matters only if the next name matches it. */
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
        const char *path = *paths->paths[i] ? paths->paths[i] : ".";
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

/* Replaces folders with what one name of a pattern matches in them. */
static bool match_name(path_list *paths, const char *name, failure *why)
{
    path_list matches = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count; i++)
        ok = match_in(paths->paths[i], name, &matches, why);
    path_list_free(paths);
    *paths = matches;
    return ok;
}

/* The first of `marks` that no backslash escapes, or the end. */
static const char *find_mark(const char *text, const char *marks)
{
    while (*text && !strchr(marks, *text))
        text += 1 + (text[0] == '\\' && text[1]);
    return text;
}

/* glob() would take it for a *, and so miss files. */
static bool has_double_star(const char *name)
{
    for (const char *star = find_mark(name, "*"); *star; star = find_mark(star + 1, "*"))
        if (star[1] == '*')
            return true;
    return false;
}

bool pattern_check(const char *pattern, failure *why)
{
    char *names = string_printf("%s", pattern), *rest = names;
    bool ok = true;
    for (const char *name; ok && (name = strsep(&rest, "/"));)
        ok = strcmp(name, "**") == 0 || !has_double_star(name);
    free(names);
    return ok || fail(why, STATUS_USAGE, "%s: ** must be a whole name, as in 'logs/**/*.csv'",
                      show_path(pattern).text);
}

static bool match_names(const char *pattern, path_list *paths, failure *why)
{
    APPEND(paths->paths, paths->count) = string_printf("%s", *pattern == '/' ? "/" : "");
    bool ok = pattern_check(pattern, why);
    for (const char *at = pattern + strspn(pattern, "/"); ok && *at;) {
        size_t size = strcspn(at, "/"), slashes = strspn(at + size, "/");
        char *name = string_printf("%.*s", (int)size, at);
        at += size + slashes;
        if (strcmp(name, "**") == 0) /* at the end it needs no walk, since a folder is read to every depth */
            ok = take_folders(paths, *at, why);
        else
            ok = match_name(paths, name, why) && (!slashes || take_folders(paths, false, why));
        free(name);
    }
    return ok;
}

/* As in the shell, a name that braces spell out in full must exist. */
static bool add_matches(const char *pattern, path_list *matches, failure *why)
{
    path_list found = {0};
    bool ok = !*pattern || match_names(pattern, &found, why);
    if (ok && !found.count && !*find_mark(pattern, "*?["))
        ok = fail(why, STATUS_INPUT, "no file matches %s", show_path(pattern).text);
    while (found.count)
        APPEND(matches->paths, matches->count) = found.paths[--found.count];
    path_list_free(&found);
    return ok;
}

/* The first of `marks` that is outside any inner braces, or the end. */
static const char *find_in_braces(const char *text, const char *marks)
{
    for (size_t depth = 0; *(text = find_mark(text, "{,}")); text++) {
        if (!depth && strchr(marks, *text))
            break;
        depth = depth + (*text == '{') - (*text == '}');
    }
    return text;
}

static void spell_out_braces(const char *pattern, path_list *patterns)
{
    const char *open = find_mark(pattern, "{"), *close = *open ? find_in_braces(open + 1, "}") : open;
    if (!*close) {
        APPEND(patterns->paths, patterns->count) = string_printf("%s", pattern);
        return;
    }
    for (const char *start = open + 1, *end; start <= close; start = end + 1) {
        end = find_in_braces(start, ",}");
        char *choice =
            string_printf("%.*s%.*s%s", (int)(open - pattern), pattern, (int)(end - start), start, close + 1);
        spell_out_braces(choice, patterns);
        free(choice);
    }
}

path_list pattern_spell_out(const char *pattern)
{
    path_list patterns = {0};
    spell_out_braces(pattern, &patterns);
    return patterns;
}

bool pattern_expand(const char *pattern, path_list *matches, failure *why)
{
    *matches = (path_list){0};
    path_list patterns = pattern_spell_out(pattern);
    bool ok = true;
    for (size_t i = 0; ok && i < patterns.count; i++)
        ok = add_matches(patterns.paths[i], matches, why);
    path_list_free(&patterns);
    return ok && (matches->count || fail(why, STATUS_INPUT, "no file matches %s", show_path(pattern).text));
}

char *pattern_fixed_start(const char *pattern)
{
    char *start = string_printf("%s", pattern), *to = start;
    for (const char *at = pattern, *end = find_mark(pattern, "*?["); at < end; at++)
        *to++ = *(at += at[0] == '\\' && at[1]);
    *to = 0;
    return start;
}

static bool name_matches(const char *pattern, size_t pattern_size, const char *name, size_t size)
{
    char *one = string_printf("%.*s", (int)pattern_size, pattern),
         *own = string_printf("%.*s", (int)size, name);
    bool is_match = fnmatch(one, own, FNM_PERIOD) == 0 && !is_passed_over(one, own);
    free(one);
    free(own);
    return is_match;
}

bool pattern_matches(const char *pattern, const char *path, bool is_folder)
{
    if (!*path)
        return is_folder || !*pattern;
    size_t pattern_size = strcspn(pattern, "/"), size = strcspn(path, "/");
    const char *inner_pattern = pattern + pattern_size + (pattern[pattern_size] == '/');
    const char *inner_path = path + size + (path[size] == '/');
    if (!*pattern)
        return !walk_passes_over(path) && pattern_matches(pattern, inner_path, is_folder);
    if (pattern_size == 2 && strncmp(pattern, "**", 2) == 0)
        return pattern_matches(inner_pattern, path, is_folder) ||
               (path[size] && !walk_passes_over(path) && pattern_matches(pattern, inner_path, is_folder));
    return (path[size] || !pattern[pattern_size]) && name_matches(pattern, pattern_size, path, size) &&
           pattern_matches(inner_pattern, inner_path, is_folder);
}
