/* For link.c: the ZeroMQ context, and sockets with the options and keys that every link needs. */
#pragma once

#include "proto/link/link.h"

/* A socket that never lingers and has no high-water mark, or NULL. */
void *network_socket(network *net, int type, failure *why);
/* Readies a socket for TCP. Options that are set after it binds or connects do nothing. */
bool network_prepare_tcp(network *net, void *socket, key_role role, const address *where, failure *why);
bool network_is_secure(const network *net);

/* What a secure listener sees as the User-Id of a caller that holds the secret. */
#define ADMITTED_USER "mtjoin"
