/* Addresses of workers. libzmq would look names up on its I/O thread and take one answer, so we do it. */
#pragma once

#include "common/base/failure.h"

enum { DEFAULT_PORT = 7437, MAX_WORKERS = 1024 };

typedef struct {
    char host[64]; /* numeric, IPv6 without brackets; "*" listens on all addresses */
    uint16_t port;
} address;

/* HOST:PORT, with IPv6 in brackets. */
shown address_show(const address *where);

/* Whether both are IPv4 or both IPv6, and both or neither on loopback. */
bool address_is_same_kind(const address *a, const address *b);

/* Reads --listen [HOST:]PORT. `text` may be NULL. Without a host it is all addresses, or else loopback. */
bool address_for_listening(const char *text, bool loopback_by_default, address *where, failure *why);

typedef struct {
    char *name; /* HOST:PORT as the user gave the host, and the address too where a name has several */
    address where;
    bool resolved;      /* a name that does not resolve is a worker that does not answer */
    size_t alias_group; /* the same for all addresses of one name that has several; else 0 */
} worker_address;

/* Reads --workers: HOST[:PORT],... or @FILE. A name gives all its addresses; repeats are left out. */
bool address_list_workers(const char *text, worker_address **workers, size_t *count, failure *why);
void address_list_free(worker_address *workers, size_t count);
