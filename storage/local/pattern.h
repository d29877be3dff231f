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
