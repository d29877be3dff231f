/* For link.c: the other ends of one TCP link. A caller has one, and a listener one for each caller. */
#pragma once

#include "proto/link/coders.h"
#include "proto/link/frames.h"
#include "proto/link/watch.h"

typedef struct remote remote;

/* Zeroed but for the first three members, it has none. */
typedef struct {
    frame_socket *wire;
    tls_context *tls;
    coder_pool *coders;
    remote **ends;
    size_t count;
    bool any_closed;
    queue arrived; /* packets */
} remote_set;

/* For a caller whose socket has connected. */
void remotes_greet(remote_set *set);
void remotes_clear(remote_set *set);

/* Takes over the packet's buffers. False if its end is known to be gone. */
bool remotes_send(remote_set *set, packet *outgoing);
bool remotes_know(const remote_set *set, const link_route *route);
/* Takes over frames from the socket. */
void remotes_take(remote_set *set, packet frames);
/* Passes on what the pool's threads have done, for all the sets that share it. */
void remotes_collect(coder_pool *coders);

/* Of a caller that has greeted. */
connection_state remotes_state(const remote_set *set);
bool remotes_are_busy(const remote_set *set);

/* For a listener. An end is forgotten only once all that it sent has been read from the socket. */
void remotes_note_closed(remote_set *set, int descriptor);
void remotes_forget_closed(remote_set *set);
bool remotes_have_admitted(const remote_set *set, int descriptor);
