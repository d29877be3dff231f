/* For link.c: bounds what a caller can make a secure listener hold before it has shown the secret. libzmq
 * gathers a message whole, however many frames it has, so the gate watches the kernel's count of each new
 * connection's bytes and closes one that sends much or takes long. */
#pragma once

#include "proto/link/remotes.h"

/* Zeroed but for the port, it watches none. */
typedef struct {
    uint16_t port;
    struct stranger *strangers;
    size_t count;
    uint64_t due_ms; /* when gate_check() next has work, while `count` is not 0 */
} gate;

void gate_note_accepted(gate *self, int descriptor, uint64_t now_ms);
void gate_note_closed(gate *self, int descriptor);
void gate_check(gate *self, const remote_set *callers, uint64_t now_ms);
void gate_free(gate *self);
