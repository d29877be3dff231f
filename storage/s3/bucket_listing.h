/* Lists the objects whose names start alike. */
#pragma once

#include "storage/s3/request.h"

typedef struct {
    char *name; /* s3://bucket/key */
    bytes etag; /* quoted */
    uint64_t size;
} bucket_entry;

/* Set `prefix`, an s3:// name, and zero the rest. */
typedef struct {
    const char *prefix;
    bucket_entry *entries; /* of the last page */
    size_t count;
    bool has_ended;
    char *token, *start_after;
} bucket_listing;

bool bucket_listing_next(bucket_listing *list, request_purpose purpose, patience limit, failure *why);
/* The next page starts after all that lies in the folder whose s3:// name this is. */
void bucket_listing_skip(bucket_listing *list, const char *folder);
void bucket_listing_free(bucket_listing *list);
/* Whether it only stands for a folder, as consoles and Hadoop make them. */
bool bucket_entry_is_marker(const bucket_entry *entry);

/* s3://bucket, for calls about the bucket itself. The caller frees it. */
char *bucket_name_of(const char *name);
