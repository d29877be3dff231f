/* Whole reads and writes, and temporary files. Those without a failure leave the cause in errno. */
#pragma once

#include "common/base/failure.h"

#include <sys/stat.h>
#include <sys/types.h>

/* Returns the bytes read, fewer only at the end of the file, or -1. */
ssize_t file_read_at(int fd, void *to, size_t size, uint64_t offset);
bool file_write(int fd, span text);
bool file_write_at(int fd, span text, uint64_t offset);
/* Closes *fd unless it is -1, which it then becomes. On NFS it is this that reports a full disk. Success
 * leaves errno as it was. */
bool file_close(int *fd);

/* A private file with no name, so that it vanishes however the process ends. Zeroed but for `folder`, it
 * is empty and takes no descriptor. One thread appends at a time; any may read what is there. */
typedef struct {
    const char *folder;
    bool is_open;
    int fd;
    uint64_t size;
} temp_file;

/* For all of the process's temporary files together, or 0 for none. Call before any thread starts. */
void temp_files_limit(uint64_t size);
bool temp_file_append(temp_file *file, span text, failure *why);
bool temp_file_read(const temp_file *file, void *to, size_t size, uint64_t offset, failure *why);
void temp_file_close(temp_file *file);
/* Whether one can be made in `folder`. */
bool temp_file_try(const char *folder);

/* Both take the cause from errno. */
exit_status status_of_read_error(void);
bool fail_to_read(const char *path, failure *why);

uint64_t file_modified_ns(const struct stat *status);
/* Whether it is still a regular file of this size and time. */
bool file_is_unchanged(const struct stat *now, uint64_t size, uint64_t modified_ns);
bool fail_file_changed(const char *path, failure *why);

/* A hash of a file's first and last 4 KiB, to tell whether two machines see the same file. */
uint64_t file_fingerprint(int fd, uint64_t size);
