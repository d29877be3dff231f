/* What the master's process may hold of objects. Its tables, its outputs and the embedded worker share it. */
#pragma once

#include "storage/s3/read/object_cache.h"

typedef struct {
    object_cache *cache;
    size_t upload_bytes; /* for the rows; other outputs' parts wait on disk */
    const char *temp_dir;
} master_share;

/* Call once, before a URL is listed or opened. */
void master_share_set(size_t read_bytes, size_t upload_bytes, unsigned readers, const char *temp_dir);
const master_share *master_share_get(void);
