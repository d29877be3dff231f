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
/* Says that the files from `first` on will be opened in turn, and how much of each will be read. */
void listing_expect(const listing *list, size_t first, uint64_t bytes_each);
void listing_free(listing *list);
