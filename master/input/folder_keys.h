/* Hive's key=value folders, below a table's named folder or from its glob's first wildcard on. */
#pragma once

#include "common/base/bytes.h"

/* Decoded. A null value is empty. */
typedef struct {
    bytes name, value;
} folder_key;

typedef struct {
    folder_key *keys;
    size_t count;
} folder_keys;

/* `given` is the table as the user named it, and `path` one of its files. */
folder_keys folder_keys_of(const char *given, const char *path);
/* The innermost of that name, or NULL. */
const folder_key *folder_keys_find(const folder_keys *found, span name);
void folder_keys_free(folder_keys *found);
