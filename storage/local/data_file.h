/* Local files that a worker opens itself, by a path from the master. */
#pragma once

#include "storage/s3/data_url.h"
#include "storage/storage.h"

/* Which files a worker may open. */
typedef struct {
    bool is_own_process;    /* the master's, so any file will do */
    char *const *data_dirs; /* links resolved */
    size_t data_dir_count;
    data_urls urls;
} data_access;

range_reader *data_file_reader_new(const data_access *access);
/* A descriptor of a folder that the worker may use, or -1. */
int data_folder_open(const data_access *access, const bytes *path, failure *why);
