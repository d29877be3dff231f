/* For link.c: ZeroMQ messages, held as packets. Their frames are the route (at a listener), `header`, and, if
 * there is one, `payload` with its slack. Over TCP the slack is zeros. */
#pragma once

#include "proto/link/link.h"

/* Asking a socket for news takes system calls. One that had none when it was last polled, and has not been
 * used since, will show any on its descriptor (see ZMQ_FD), so it is left alone until then. */
typedef struct {
    bool is_quiet;
    int descriptor;
} lookout;

typedef struct {
    void *socket;
    bool routed;   /* it is a listener's */
    bool embedded; /* the frames never leave the process */
    lookout news;
} frame_socket;

/* Takes over the buffers. False if the socket has nobody to give them to. */
bool frames_send(frame_socket *through, packet *outgoing);
/* Passes over what is malformed. False if nothing else waits. */
bool frames_receive(frame_socket *through, packet *incoming);
