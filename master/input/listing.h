/* Turns a table's paths, folders and globs into its files. */
#pragma once

#include "master/input/table.h"
#include "storage/local/file_stream.h"

typedef struct {
    listed_file *files;
    size_t count;
    bool is_borrowed; /* from another table */
} listing;

/* Taking always succeeds, so whatever takes much checks as it goes. */
void file_room_take(const table_request *request, size_t size);
void file_room_give_back(const table_request *request, size_t size);
bool file_room_check(const table_request *request, failure *why);

/* Fills a zeroed listing, which must be freed after a failure too. */
bool listing_make(const table_request *request, listing *list, failure *why);
/* Says that the files from `first` on will be opened in turn, and how much of each will be read. */
void listing_expect(const listing *list, size_t first, uint64_t bytes_each);
/* Takes over the file, even if that is one too many. */
bool listing_add(const table_request *request, listing *list, listed_file file, failure *why);
void listing_own(const table_request *request,
                 listing *list); /* call before changing one that may be borrowed */
void listing_free(listing *list);
