/* Making and removing folders. A call that fails leaves the cause in errno. */
#pragma once

#include "common/base/bytes.h"

#include <sys/types.h>

/* The folder that holds `path`, which is "." for a bare name. The caller frees it. */
char *folder_of(const char *path);
/* Ignores the case of ASCII letters. */
bool path_ends_with(span path, const char *ending);

/* The folders that folder_make() made, outermost first. Zeroed means none. */
typedef struct {
    char **paths;
    size_t count;
} made_folders;

/* Makes a folder and any that are missing above it. */
bool folder_make(const char *path, mode_t mode, made_folders *made);
/* Both empty the list. The first also removes those of its folders that hold nothing. */
void folder_unmake(made_folders *made);
void folder_keep(made_folders *made);

/* Puts the changes to its names on disk. */
bool folder_sync(const char *path);

/* Removes the files and empty folders in an open one. */
void folder_empty(int fd);
