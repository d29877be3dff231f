#include "proto/link/connection.h"

#include <stdlib.h>
#include <zstd.h>

#define NO_PAYLOAD UINT32_MAX

/* What comes before each packet inside TLS. */
typedef struct {
    uint32_t header_bytes, payload_bytes;
} packet_sizes;

/* TLS's alert "handshake failure". Either kind of listener sends it, and so either kind of caller learns at
 * once that it is refused. */
static const uint8_t refusal[] = {21, 3, 3, 0, 2, 2, 40};

struct connection {
    tls_session *tls;
    bool listens, has_shaken_hands, has_had_packet;
    connection_state state;
    queue *frames; /* during a call */
    buffer *sizes; /* of the packet that is being decrypted */
    packet partial;
};

void packet_queue_push(queue *packets, packet content)
{
    queued_packet *item = allocate(1, sizeof *item);
    item->content = content;
    queue_push(packets, &item->link);
}

bool packet_queue_pop(queue *packets, packet *content)
{
    queued_packet *item = queue_pop(packets);
    if (!item)
        return false;
    *content = item->content;
    free(item);
    return true;
}

void packet_queue_clear(queue *packets)
{
    for (packet unwanted; packet_queue_pop(packets, &unwanted);)
        packet_drop(&unwanted);
}

static void add_frame(void *context, buffer *frame)
{
    packet_queue_push(((connection *)context)->frames, (packet){.header = frame});
}

static void give_up(connection *self)
{
    self->state = self->has_had_packet ? CONNECTION_FAILED : CONNECTION_REFUSED;
    packet_drop(&self->partial);
    if (self->listens)
        add_frame(self, buffer_copy((span){refusal, sizeof refusal}));
}

connection *connection_new(tls_context *tls, bool listens, queue *frames)
{
    connection *self = allocate(1, sizeof *self);
    *self = (connection){
        .listens = listens, .state = tls ? CONNECTION_SHAKING_HANDS : CONNECTION_OPEN, .frames = frames};
    if (!tls)
        return self;
    self->tls = tls_session_new(tls, listens, add_frame, self);
    self->sizes = buffer_new(sizeof(packet_sizes));
    if (!listens && tls_handshake(self->tls) == TLS_FAILED)
        give_up(self);
    return self;
}

void connection_free(connection *self)
{
    tls_session_free(self->tls);
    buffer_release(self->sizes);
    packet_drop(&self->partial);
    free(self);
}

connection_state connection_look(const connection *self)
{
    return self->state;
}

/* A header ends with its payload's size before compression, or with 0. */
static uint32_t plain_bytes_of(const buffer *header)
{
    uint32_t size = 0;
    if (header->size >= sizeof size)
        memcpy(&size, header->data + header->size - sizeof size, sizeof size);
    return size;
}

void connection_encode(connection *self, packet outgoing, compressor *packer, queue *frames)
{
    self->frames = frames;
    uint32_t plain_bytes = packer ? (uint32_t)buffer_span(outgoing.payload).size : 0;
    if (plain_bytes)
        outgoing.payload = buffer_tighten(compressor_run(packer, outgoing.payload));
    packet_sizes sizes = {(uint32_t)(outgoing.header->size + sizeof plain_bytes),
                          outgoing.payload ? (uint32_t)outgoing.payload->size : NO_PAYLOAD};
    buffer *start = buffer_new(sizeof sizes + sizes.header_bytes);
    uint8_t *end = self->tls ? mempcpy(start->data, &sizes, sizeof sizes) : start->data;
    end =
        mempcpy(mempcpy(end, outgoing.header->data, outgoing.header->size), &plain_bytes, sizeof plain_bytes);
    start->size = (size_t)(end - start->data);
    buffer_release(outgoing.header);
    outgoing.header = start;
    if (self->state == CONNECTION_OPEN && !self->tls) {
        packet_queue_push(frames, outgoing);
        return;
    }
    if (self->state == CONNECTION_OPEN &&
        !tls_write(self->tls, buffer_span(start), buffer_span(outgoing.payload)))
        give_up(self);
    packet_drop(&outgoing);
}

static bool decompress(buffer **payload, size_t plain_bytes)
{
    if (!*payload || plain_bytes > LINK_MAX_FRAME_BYTES)
        return false;
    buffer *plain = buffer_new(plain_bytes);
    plain->size = ZSTD_decompress(plain->data, plain_bytes, (*payload)->data, (*payload)->size);
    memset(plain->data + plain_bytes, 0, SLACK_BYTES);
    buffer_release(*payload);
    *payload = plain;
    return plain->size == plain_bytes;
}

static void deliver(connection *self, packet *whole, queue *packets)
{
    /* One of protocol version 1 has no size at its end, and no payload. Its version is all that is read. */
    uint32_t plain_bytes = whole->payload ? plain_bytes_of(whole->header) : 0;
    if (whole->header->size <= sizeof plain_bytes ||
        (plain_bytes && !decompress(&whole->payload, plain_bytes))) {
        packet_drop(whole);
        give_up(self);
        return;
    }
    whole->header->size -= sizeof plain_bytes;
    self->has_had_packet = true;
    packet_queue_push(packets, *whole);
    *whole = (packet){0};
}

static tls_result read_part(connection *self, buffer **part, size_t size)
{
    if (size > LINK_MAX_FRAME_BYTES)
        return TLS_FAILED;
    if (!*part) {
        *part = buffer_new(size);
        memset((*part)->data + size, 0, SLACK_BYTES);
    }
    return tls_read(self->tls, *part, size);
}

static tls_result read_packet(connection *self, queue *packets)
{
    packet_sizes sizes;
    tls_result result = tls_read(self->tls, self->sizes, sizeof sizes);
    if (result != TLS_DONE)
        return result;
    memcpy(&sizes, self->sizes->data, sizeof sizes);
    if (self->state == CONNECTION_SHAKING_HANDS) {
        self->state = CONNECTION_OPEN;
    } else {
        result = read_part(self, &self->partial.header, sizes.header_bytes);
        if (result == TLS_DONE && sizes.payload_bytes != NO_PAYLOAD)
            result = read_part(self, &self->partial.payload, sizes.payload_bytes);
        if (result != TLS_DONE)
            return result;
        deliver(self, &self->partial, packets);
    }
    self->sizes->size = 0;
    return TLS_DONE;
}

/* A listener closes a connection that sends much before its handshake has ended, so the caller waits to be
 * told that it has. */
static tls_result shake_hands(connection *self)
{
    static const packet_sizes welcome;
    tls_result result = tls_handshake(self->tls);
    self->has_shaken_hands = result == TLS_DONE;
    if (!self->has_shaken_hands || !self->listens)
        return result;
    self->state = CONNECTION_OPEN;
    return tls_write(self->tls, (span){(const uint8_t *)&welcome, sizeof welcome}, (span){0}) ? TLS_DONE
                                                                                              : TLS_FAILED;
}

static bool is_tls_record(span frame)
{
    return frame.size >= 5 && frame.data[0] >= 20 && frame.data[0] <= 23 && frame.data[1] == 3;
}

void connection_decode(connection *self, packet arrived, queue *frames, queue *packets)
{
    self->frames = frames;
    if (self->state >= CONNECTION_REFUSED) {
        packet_drop(&arrived);
        return;
    }
    tls_result result = TLS_FAILED;
    bool is_encrypted = is_tls_record(buffer_span(arrived.header));
    if (!self->tls && (self->has_had_packet || !is_encrypted)) {
        deliver(self, &arrived, packets);
        return;
    }
    if (self->tls && is_encrypted && !arrived.payload) {
        tls_give(self->tls, buffer_span(arrived.header));
        do
            result = self->has_shaken_hands ? read_packet(self, packets) : shake_hands(self);
        while (result == TLS_DONE && self->state < CONNECTION_REFUSED);
    }
    packet_drop(&arrived);
    if (result == TLS_FAILED)
        give_up(self);
}

bool connection_is_encrypted(const connection *self)
{
    return self->tls != NULL;
}

size_t connection_decoding_bytes(const connection *self, const packet *arrived)
{
    return self->tls ? arrived->header->size : plain_bytes_of(arrived->header);
}
