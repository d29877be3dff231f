/* For link.c: the ZeroMQ context, and sockets with the options that every link needs. */
#pragma once

#include "proto/link/coders.h"

/* A socket that never lingers and has no high-water mark, or NULL. */
void *network_socket(network *net, int type, failure *why);
/* Readies a socket for TCP. Options that are set after it binds or connects do nothing. */
bool network_prepare_tcp(network *net, void *socket, bool listens, const address *where, failure *why);
tls_context *network_tls(const network *net); /* NULL for --insecure */
coder_pool *network_coders(const network *net);
