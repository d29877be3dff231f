/* The checksum that a bucket with Object Lock wants with each part. */
#pragma once

#include "storage/local/file.h"

#define DIGEST_HEADER "content-md5"
#define DIGEST_OF_NOTHING "1B2M2Y8AsgTpgAmY7PhCfg=="

typedef struct {
    char text[sizeof DIGEST_OF_NOTHING]; /* MD5, in base 64 */
} part_digest;

/* Of `text`, and then of what the file holds. */
bool part_digest_make(span text, const temp_file *file, part_digest *digest, failure *why);
