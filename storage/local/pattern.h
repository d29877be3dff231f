/* Finds the paths that a glob matches. It is the C library's, with braces and ** for any depth. */
#pragma once

#include "common/base/failure.h"

/* Zeroed means empty. */
typedef struct {
    char **paths;
    size_t count;
} path_list;

bool pattern_has_wildcard(const char *path);
/* Fails if nothing matches. The paths are in no order, and may repeat or lie inside each other. Free them
 * after a failure too. */
bool pattern_expand(const char *pattern, path_list *matches, failure *why);
void path_list_free(path_list *list);

/* The same rules for names that are not on a disk. This gives the patterns that braces stand for, and the
 * others take one of those. */
path_list pattern_spell_out(const char *pattern);
bool pattern_check(const char *pattern, failure *why);
/* The text that every match starts with. The caller frees it. */
char *pattern_fixed_start(const char *pattern);
/* Whether it matches the file at `path`, or a folder that is read down to the file. With `is_folder`, the
 * path ends in a slash, and the question is whether any file below it could match. */
bool pattern_matches(const char *pattern, const char *path, bool is_folder);
