/* Turns a table's paths, folders and globs into its files. */
#pragma once

#include "master/input/table.h"

typedef struct {
    char *path; /* "-" is standard input */
    bool is_regular;
    uint64_t size, modified_ns; /* of a regular file, when it was listed */
    uint64_t device, inode;
} listed_file;

typedef struct {
    listed_file *files;
    size_t count;
} listing;

/* Fills a zeroed listing, which must be freed after a failure too. */
bool listing_make(const table_request *request, listing *list, failure *why);
void listing_free(listing *list);
