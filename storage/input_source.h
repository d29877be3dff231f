/* The master's side of the storage seam for input: a table's files, as a listing found them. */
#pragma once

#include "storage/byte_stream.h"
#include "storage/local/file.h"
#include "storage/storage.h"

#include <stdlib.h>

typedef struct listed_file listed_file;

typedef struct {
    /* Fails, on opening or as it is read, if the file is not as it was listed. A wait fails once `stop_bell`,
     * which may be -1, is readable. */
    byte_stream *(*open)(const listed_file *file, int stop_bell, failure *why);
    /* Fills in all but the name, for a worker to read the file by. False, or NULL, if none can. */
    bool (*describe)(const listed_file *file, stored_file *description);
    /* Says that these will be opened in turn, and how much of each will be read. NULL if opening takes no
     * time. */
    void (*expect)(const listed_file *files, size_t count, uint64_t bytes_each);
} source_calls;

struct listed_file {
    char *path; /* "-" is standard input; of a web URL, only what messages may show */
    bool is_regular;
    uint64_t size, modified_ns; /* of a regular file, when it was listed */
    uint64_t device, inode;
    const source_calls *calls; /* for a regular file */

    /* For an object. */
    const char *url; /* borrowed; NULL if it is the path */
    bytes version;

    /* For a file of an archive: where it was unpacked. */
    const temp_file *spool;
    uint64_t spool_offset;
};

static inline void listed_file_free(listed_file *file)
{
    free(file->path);
    bytes_free(&file->version);
}
