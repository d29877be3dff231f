/* The names of objects: s3://bucket/key, in which the key is plain text, and http:// and https:// URLs. */
#pragma once

#include "common/base/bytes.h"

#define S3_SCHEME "s3://"

bool url_is_s3(const char *path);
bool url_is_web(const char *path);

static inline bool path_is_url(const char *path)
{
    return url_is_s3(path) || url_is_web(path);
}

/* These two take an s3:// name. The key may be empty. */
span url_bucket(const char *name);
const char *url_key(const char *name);

/* A web URL without the user, password and query, any of which may be a secret; any other path as it is. The
 * caller frees it. */
char *url_public_name(const char *path);
/* Scheme and host in lower case, and no default port, so that equal places are equal text. NULL if it has a
 * user, or is no web URL. The caller frees it. */
char *url_normalize(const char *url);

/* Percent-encoding as signatures need it: of all but letters, digits, -._~ and those in `kept`. */
void url_encode(bytes *to, span text, const char *kept);
bytes url_decode(span text, bool plus_is_space);
