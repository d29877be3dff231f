/* The secret that a cluster shares, and its file. */
#pragma once

#include "common/base/failure.h"

typedef struct {
    uint8_t key[32];
} secret;

/* The file to use: `given`, else $MTJOIN_SECRET_FILE, else mtjoin/secret in the XDG config folder. The caller
 * frees it. NULL if there is no home to look in. */
char *secret_path(const char *given, failure *why);
bool secret_read(const char *path, secret *key, failure *why);
/* Makes the file unless it exists, safely when several processes try at once. */
bool secret_create(const char *path, bool *created, failure *why);

/* The key that TLS gets, so that the secret itself could serve for something else too. */
void secret_derive_link_key(const secret *key, secret *link_key);
