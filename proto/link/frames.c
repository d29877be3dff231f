#include "proto/link/frames.h"

#include "common/base/shortage.h"

#include <errno.h>
#include <stdlib.h>
#include <zmq.h>

/* The thread sanitizer cannot see that libzmq orders a packet's sender before its receiver. */
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define HAND_OVER(data) __tsan_release(data)
#define TAKE_OVER(data) __tsan_acquire(data)
#else
#define HAND_OVER(data) (void)(data)
#define TAKE_OVER(data) (void)(data)
#endif

enum { FRAME_ROUTE, FRAME_HEADER, FRAME_PAYLOAD, FRAME_EXCESS, FRAME_KINDS };
enum { SHARED_READ_BYTES = 8192 }; /* what libzmq reads from a TCP connection at a time */

/* What stands for all the packets of each direction of the embedded link. */
static char embedded_directions[2];

static bool is_clear(const uint8_t *slack)
{
    static const uint8_t zeros[SLACK_BYTES];
    return memcmp(slack, zeros, SLACK_BYTES) == 0;
}

static bool send_copy(void *socket, span frame, bool more)
{
    int result;
    do
        result = zmq_send(socket, frame.data, frame.size, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0));
    while (result < 0 && errno == EINTR);
    return result >= 0;
}

static void release_sent(void *data, void *payload)
{
    TAKE_OVER(data);
    buffer_release(payload);
}

/* Takes over the block, and sends `size` bytes of it. */
static bool send_block(void *socket, buffer *block, size_t size, bool more)
{
    zmq_msg_t frame;
    for (unsigned tries = 0; zmq_msg_init_data(&frame, block->data, size, release_sent, block) != 0; tries++)
        shortage_await(tries);
    HAND_OVER(block->data);
    while (zmq_msg_send(&frame, socket, ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) < 0) {
        if (errno != EINTR) {
            zmq_msg_close(&frame);
            return false;
        }
    }
    return true;
}

bool frames_send(frame_socket *through, packet *outgoing)
{
    through->news.is_quiet = false;
    if (through->embedded)
        HAND_OVER(&embedded_directions[through->routed]);
    buffer *header = outgoing->header, *payload = outgoing->payload;
    /* A payload that goes to several peers is cleared only once, as another thread may be reading it. */
    if (payload && !through->embedded && !is_clear(payload->data + payload->size))
        memset(payload->data + payload->size, 0, SLACK_BYTES);
    span route = {outgoing->route.id, outgoing->route.size};
    bool sent =
        (!through->routed || send_copy(through->socket, route, true)) &&
        (header->size <= SHARED_READ_BYTES
             ? send_copy(through->socket, buffer_span(header), payload)
             : send_block(through->socket, buffer_hold(header), header->size, payload)) &&
        (!payload || send_block(through->socket, buffer_hold(payload), payload->size + SLACK_BYTES, false));
    packet_drop(outgoing);
    return sent;
}

static span frame_span(zmq_msg_t *frame)
{
    return (span){zmq_msg_data(frame), zmq_msg_size(frame)};
}

/* Reads one whole message. Returns the kind of its last frame, or -1 if none waits. */
static int receive_frames(const frame_socket *through, zmq_msg_t frames[FRAME_KINDS])
{
    for (int kind = through->routed ? FRAME_ROUTE : FRAME_HEADER;; kind += kind < FRAME_EXCESS) {
        while (zmq_msg_recv(&frames[kind], through->socket, ZMQ_DONTWAIT) < 0)
            if (errno != EINTR)
                return -1;
        if (!zmq_msg_more(&frames[kind]))
            return kind;
    }
}

static bool is_acceptable(const frame_socket *through, zmq_msg_t frames[FRAME_KINDS], int last)
{
    if (last == FRAME_ROUTE || last == FRAME_EXCESS ||
        zmq_msg_size(&frames[FRAME_ROUTE]) > sizeof(link_route){0}.id)
        return false;
    span payload = frame_span(&frames[FRAME_PAYLOAD]);
    return last == FRAME_HEADER || through->embedded ||
           (payload.size >= SLACK_BYTES && is_clear(payload.data + payload.size - SLACK_BYTES));
}

static void close_received(void *frame)
{
    zmq_msg_close(frame);
    free(frame);
}

/* Takes the frame's first `size` bytes. */
static buffer *take_frame(zmq_msg_t *frame, size_t size, bool may_copy)
{
    /* A frame that came within one read would keep that read's whole buffer, which no budget counts. */
    if (may_copy && zmq_msg_size(frame) <= SHARED_READ_BYTES) {
        buffer *copy = buffer_copy((span){zmq_msg_data(frame), size});
        memset(copy->data + size, 0, SLACK_BYTES);
        return copy;
    }
    zmq_msg_t *kept = allocate(1, sizeof *kept);
    zmq_msg_init(kept);
    zmq_msg_move(kept, frame);
    TAKE_OVER(zmq_msg_data(kept));
    return buffer_wrap(zmq_msg_data(kept), size, close_received, kept);
}

bool frames_receive(frame_socket *through, packet *incoming)
{
    if (through->news.is_quiet)
        return false;
    zmq_msg_t frames[FRAME_KINDS];
    for (size_t i = 0; i < FRAME_KINDS; i++)
        zmq_msg_init(&frames[i]);
    int last;
    do
        last = receive_frames(through, frames);
    while (last >= 0 && !is_acceptable(through, frames, last));
    if (last >= 0) {
        if (through->embedded)
            TAKE_OVER(&embedded_directions[!through->routed]);
        span route = frame_span(&frames[FRAME_ROUTE]);
        zmq_msg_t *header = &frames[FRAME_HEADER], *payload = &frames[FRAME_PAYLOAD];
        int descriptor = zmq_msg_get(header, ZMQ_SRCFD);
        *incoming = (packet){
            .route.size = (uint8_t)route.size,
            .route.descriptor = descriptor,
            .header = take_frame(header, zmq_msg_size(header), true),
            .payload = last == FRAME_PAYLOAD
                           ? take_frame(payload, zmq_msg_size(payload) - SLACK_BYTES, !through->embedded)
                           : NULL};
        memcpy(incoming->route.id, route.data, route.size);
    }
    for (size_t i = 0; i < FRAME_KINDS; i++)
        zmq_msg_close(&frames[i]);
    return last >= 0;
}
