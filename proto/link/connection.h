/* What one TCP connection makes of packets: frames, perhaps compressed and perhaps encrypted. It uses no
 * socket, and one thread uses it at a time. docs/protocol.md has the layout. */
#pragma once

#include "common/base/queue.h"
#include "proto/link/link.h"
#include "proto/link/tls.h"
#include "storage/codec/compress.h"

/* A packet, or the one or two frames of a ZeroMQ message, in a queue. */
typedef struct {
    queue_link link;
    packet content;
} queued_packet;

void packet_queue_push(queue *packets, packet content);
bool packet_queue_pop(queue *packets, packet *content);
void packet_queue_clear(queue *packets);

typedef enum {
    CONNECTION_SHAKING_HANDS,
    CONNECTION_OPEN,
    CONNECTION_REFUSED, /* it failed before any packet came */
    CONNECTION_FAILED,
} connection_state;

typedef struct connection connection;

/* `tls` is NULL for --insecure. A caller's first frames go to `frames`. */
connection *connection_new(tls_context *tls, bool listens, queue *frames);
void connection_free(connection *self);
connection_state connection_look(const connection *self);

/* Both take over their input's buffers, and add to the queues. `packer` is NULL, or compresses the payload
 * with zstd. */
void connection_encode(connection *self, packet outgoing, compressor *packer, queue *frames);
void connection_decode(connection *self, packet arrived, queue *frames, queue *packets);
/* Any thread may ask these. The second is about how many bytes connection_decode() would have to work on. */
bool connection_is_encrypted(const connection *self);
size_t connection_decoding_bytes(const connection *self, const packet *arrived);
