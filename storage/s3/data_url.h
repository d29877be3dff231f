/* The places that a worker may fetch from and store to: its --data-url prefixes. */
#pragma once

#include "storage/s3/aws_settings.h"

typedef struct {
    const char *const *prefixes;
    size_t count;
    const aws_settings *settings; /* which say where an s3:// prefix is; the worker's own, never a master's */
} data_urls;

/* Refuses a prefix that could match nothing. Sets `settings` if any prefix needs them. */
bool data_urls_check(data_urls *allowed, failure *why);
/* A prefix ends at a slash, or names one object. A URL that a server might read as another is refused. */
bool data_urls_allow(const data_urls *allowed, const char *url);
