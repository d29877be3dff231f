/* TLS 1.3 with a key that both ends know, over memory. It uses no socket. */
#pragma once

#include "common/base/buffer.h"
#include "proto/link/secret.h"

/* No frame that a session makes is longer. */
#define TLS_FRAME_BYTES (MIB - SLACK_BYTES)

typedef struct tls_context tls_context;
typedef struct tls_session tls_session;

/* A process needs one. Each takes for good one of the 127 numbers that OpenSSL has for new kinds of BIO. */
tls_context *tls_context_new(const secret *key, failure *why);
void tls_context_free(tls_context *shared); /* after its sessions; takes NULL */

/* `send` takes over each frame of records. One thread uses a session at a time. */
tls_session *tls_session_new(tls_context *shared, bool listens, void (*send)(void *context, buffer *frame),
                             void *context);
void tls_session_free(tls_session *self); /* takes NULL */

/* Gives it the next records, which must last until a call below has used them up. */
void tls_give(tls_session *self, span records);

typedef enum { TLS_DONE, TLS_NEEDS_MORE, TLS_FAILED } tls_result;

tls_result tls_handshake(tls_session *self);
/* Appends to `into` until it holds `size` bytes. */
tls_result tls_read(tls_session *self, buffer *into, size_t size);
bool tls_write(tls_session *self, span first, span second);
