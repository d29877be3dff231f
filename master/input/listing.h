/* Turns a table's paths, folders and globs into its files. */
#pragma once

#include "master/input/table.h"
#include "storage/local/file_stream.h"

typedef struct {
    listed_file *files;
    size_t count;
} listing;

/* Fills a zeroed listing, which must be freed after a failure too. */
bool listing_make(const table_request *request, listing *list, failure *why);
void listing_free(listing *list);
