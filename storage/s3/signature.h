/* AWS Signature Version 4, in a URL's query, so that whoever holds the URL can make that one request. */
#pragma once

#include "storage/s3/aws_settings.h"

#include <time.h>

/* A list of these ends at the first with no name. One with no value is left out. */
typedef struct {
    const char *name, *value;
} named_value;

typedef struct {
    const char *method;
    const char *url;            /* from aws_object_url() */
    const named_value *query;   /* not yet encoded; or NULL */
    const named_value *headers; /* to sign: in lower case and in order; or NULL */
    time_t now;
    unsigned valid_seconds;
} signable;

/* Without keys the URL has only the request's own query. The caller frees it. */
char *signature_presign(const aws_settings *settings, const signable *request);
