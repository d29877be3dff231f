/* A run's links to the other workers. Payloads go out on a link of our own, and their credit comes back on
 * it. Only the service's thread uses these. */
#pragma once

#include "proto/link/link.h"
#include "worker/run/run.h"

typedef struct peers peers;

peers *peers_new(network *net, net_link *listener, job_run *run, uint64_t timeout_ms);
void peers_free(peers *others); /* takes NULL */

/* Sends what the run queued for another worker, and frees it. */
void peers_send(peers *others, message *content);
/* Takes over a message for this run that came to the listener. */
void peers_deliver(peers *others, const link_route *route, message *content);
/* Takes in credit, and tells the master of a worker that owes some and has gone quiet. */
void peers_tend(peers *others, uint64_t now_ms);
/* Adds the links to wait on. */
void peers_list_links(const peers *others, net_link ***links, size_t *count);
