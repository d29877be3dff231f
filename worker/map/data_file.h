/* Files that a worker opens itself, by a path from the master. */
#pragma once

#include "proto/plan/chunk.h"
#include "worker/run/run.h"

/* The file that a lane last read. Zeroed, it is closed. */
typedef struct {
    bytes path;
    int fd;
} shared_file;

/* Reads into `text` from `offset`, `size` bytes or to the end of the file. Refuses a file that is outside the
 * worker's data folders, or is not the one that the master saw. */
bool shared_file_read(shared_file *open_file, const worker_settings *settings, const chunk_file *file,
                      uint64_t offset, size_t size, buffer **text, failure *why);
void shared_file_close(shared_file *open_file);

/* A descriptor of a folder inside the data folders, or -1. */
int shared_folder_open(const worker_settings *settings, const bytes *path, failure *why);
