/* For link.c: a packet as ZeroMQ frames. They are the route (at a listener), the header, and, if there is a
 * payload, the payload with its slack. Over TCP the slack is zeros. */
#pragma once

#include "proto/link/link.h"

typedef struct {
    void *socket;
    bool routed;   /* it is a listener's */
    bool embedded; /* the frames never leave the process */
    bool guarded;  /* frames must come from a caller that the gate admitted */
} packet_socket;

/* Takes over the packet's buffers. False if the socket has nobody to give it to. */
bool packet_send(const packet_socket *through, packet *outgoing);
/* Passes over what is malformed or not authenticated. False if nothing else waits. */
bool packet_receive(const packet_socket *through, packet *incoming);
