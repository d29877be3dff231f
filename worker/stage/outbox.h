/* The way out of a job's threads. They queue messages here, and the service's thread sends them. A payload
 * waits until its receiver has credit for it, which is how a slow reader slows everything before it. */
#pragma once

#include "proto/wire/message.h"

typedef struct outbox outbox;

#define TO_MASTER SIZE_MAX

/* A payload over `long_bytes` also waits for its turn: see proto/link/turnstile.h. */
outbox *outbox_new(int bell, size_t members, size_t master_window_bytes, size_t peer_window_bytes,
                   size_t long_bytes);
void outbox_free(outbox *box);

/* Takes over all that the message points to. `to` is a member or TO_MASTER. False once the outbox is closed.
 */
bool outbox_send(outbox *box, size_t to, message content);
/* Messages to other workers say which phase they belong to. */
void outbox_set_phase(outbox *box, uint32_t index);
/* Waits until the other workers have stored all that was sent to them. */
bool outbox_wait_stored(outbox *box);

/* For the service's thread. */
queue outbox_collect(outbox *box);
void outbox_credit(outbox *box, size_t from, uint64_t credited_bytes);
bool outbox_awaits_credit(outbox *box, size_t from);
typedef struct {
    bool is_waiting;      /* some thread is, for anyone's credit */
    uint64_t on_peers_us; /* of all threads so far, for that of other workers */
} outbox_waits;
outbox_waits outbox_measure_waits(outbox *box);
void outbox_close(outbox *box);
