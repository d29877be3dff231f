/* Links: ZeroMQ sockets that are encrypted and authenticated, never block, and never drop silently.
 * One thread uses all of a network's TCP links, and one each embedded link. Nothing here bounds a queue:
 * senders keep to their credits. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/failure.h"
#include "proto/link/secret.h"
#include "proto/wire/address.h"
#include "proto/wire/record.h"

#define LINK_MAX_FRAME_BYTES MAX_PAYLOAD_BYTES

typedef struct network network;
typedef struct net_link net_link;

/* `key` is NULL for --insecure. With no `io_threads`, it has only embedded links, and costs next to nothing.
 */
network *network_new(const secret *key, unsigned io_threads, failure *why);
/* For the sockets, and as many again to encrypt and compress. */
static inline unsigned network_threads(unsigned cores)
{
    return (unsigned)size_clamp(cores, 1, 8);
}
void network_free(network *net); /* after its links; takes NULL */

/* Which of a listener's callers a packet came from or goes to. Comparable with memcmp. */
typedef struct {
    uint8_t size, id[7];
    int descriptor; /* of the TCP connection that it came by, if above 0; libzmq owns it */
} link_route;

typedef struct {
    link_route route;
    buffer *header;
    buffer *payload; /* or NULL; has SLACK_BYTES after it, and is not copied on an embedded link */
} packet;

static inline void packet_drop(packet *unwanted)
{
    buffer_release(unwanted->header);
    buffer_release(unwanted->payload);
    unwanted->header = unwanted->payload = NULL;
}

/* A NULL address means the network's embedded endpoint. link_listen() fills in the port that it got. */
net_link *link_listen(network *net, address *where, failure *why);
/* Keeps trying until it first connects or is refused, and holds packets until then. Both need the link to be
 * passed to link_wait() or link_check(). A broken link stays broken. */
net_link *link_connect(network *net, const address *where, failure *why);
void link_close(net_link *link); /* drops what is still queued; takes NULL */

/* Takes over the packet's buffers, and may overwrite the slack after the payload. False if the other end is
 * known to be gone. */
bool link_send(net_link *link, packet *outgoing);
/* False if nothing waits. Packets that are malformed or not authenticated are dropped. */
bool link_receive(net_link *link, packet *incoming);

typedef enum {
    LINK_CONNECTING, /* nothing has answered yet */
    LINK_UP,
    LINK_REFUSED, /* something answered, but does not share our secret, or our --insecure */
    LINK_HUNG_UP, /* something answered, and hung up each time, as a worker of version 0.1 does */
    LINK_BROKEN,  /* it was up; packets that arrived before can still be received */
} link_state;

link_state link_check(net_link *link); /* of one made by link_connect() */
bool link_is_connecting(const net_link *link);
/* Whether it is still connecting, and has found nothing listening at the address. */
bool link_is_turned_away(const net_link *link);

/* Whether a caller of version 0.1 has tried a listener since the last call. */
bool link_take_older_caller(net_link *link);

/* Sleeps until a link has a packet or a new state, a descriptor is readable, or the time is up. A negative
 * time is never up. Handshakes and large packets move only in these calls and in link_receive(). A link that
 * has been waited for may show later news only after the next wait. */
void link_wait(net_link *const *links, size_t link_count, const int *fds, size_t fd_count, int timeout_ms);
