/* The way out of a job's threads. They queue messages here, and the service's thread sends them. A payload
 * waits until its receiver has credit for it, which is how a slow reader slows everything before it. */
#pragma once

#include "proto/wire/message.h"

typedef struct post post;

#define TO_MASTER SIZE_MAX

/* A payload over `long_bytes` also waits for its turn: see proto/link/turnstile.h. */
post *post_new(int bell, size_t members, size_t master_window_bytes, size_t peer_window_bytes,
               size_t long_bytes);
void post_free(post *office);

/* Takes over all that the message points to. `to` is a member or TO_MASTER. False once the post is closed. */
bool post_send(post *office, size_t to, message content);
/* Waits until the other workers have stored all that was sent to them. */
bool post_wait_stored(post *office);

/* For the service's thread. */
message_queue post_collect(post *office);
void post_credit(post *office, size_t from, uint64_t credited_bytes);
bool post_awaits_credit(post *office, size_t from);
void post_close(post *office);
