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

typedef struct {
    uint8_t public_key[32], private_key[32];
} key_pair;

/* The numbers go into the keys, so they are part of the secret's format. */
typedef enum { ROLE_LISTENER = 1, ROLE_CALLER = 2 } key_role;

/* The CURVE keys of every listener, or every caller, that shares the secret. */
key_pair secret_derive(const secret *key, key_role role);
