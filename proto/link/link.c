/* A listener is a ROUTER and a caller a DEALER. libzmq would reconnect a caller in mid-stream, so it is told
 * never to retry: a caller dials again by itself, only until it is first up, and holds its packets until
 * then. It learns what became of each attempt from its socket's monitor. */
#include "proto/link/link.h"

#include "common/base/thread.h"
#include "proto/link/network.h"
#include "proto/link/packet.h"

#include <errno.h>
#include <stdlib.h>
#include <zmq.h>

#define EMBEDDED_ENDPOINT "inproc://worker"
#define NEVER UINT64_MAX

enum {
    REDIAL_MS = 50,
    /* A listener that cannot decrypt us only hangs up, as does one that happens to be dying. */
    HANG_UPS_FOR_REFUSAL = 3,
    WATCHED_EVENTS = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED,
};

/* Asking a socket for news takes system calls. One that had none when it was last polled, and has not been
 * used since, will show any on its descriptor (see ZMQ_FD), so it is left alone until then. */
typedef struct {
    bool is_quiet;
    int descriptor;
} lookout;

struct net_link {
    packet_socket wire;
    char *endpoint;
    void *monitor; /* of a TCP caller */
    lookout packets, events;
    link_state state;
    bool state_is_news, was_turned_away;
    unsigned hang_ups;
    uint64_t redial_at_ms;
    packet *held;
    size_t held_count;
};

static net_link *link_new(network *net, key_role role, const address *where, failure *why)
{
    bool listens = role == ROLE_LISTENER;
    void *socket = network_socket(net, listens ? ZMQ_ROUTER : ZMQ_DEALER, why);
    if (!socket)
        return NULL;
    net_link *link = allocate(1, sizeof *link);
    link->wire = (packet_socket){socket, listens, !where, listens && where && network_is_secure(net)};
    link->endpoint =
        where ? string_printf("tcp://%s", address_show(where).text) : string_printf(EMBEDDED_ENDPOINT);
    link->state = listens || !where ? LINK_UP : LINK_CONNECTING;
    link->redial_at_ms = NEVER;
    if (!where || network_prepare_tcp(net, socket, role, where, why))
        return link;
    link_close(link);
    return NULL;
}

static net_link *give_up(net_link *link, const char *action, failure *why)
{
    fail(why, STATUS_SYSTEM, "cannot %s %s: %s", action, strchr(link->endpoint, '/') + 2,
         zmq_strerror(errno));
    link_close(link);
    return NULL;
}

net_link *link_listen(network *net, address *where, failure *why)
{
    net_link *link = link_new(net, ROLE_LISTENER, where, why);
    if (!link)
        return NULL;
    char bound[2 * sizeof(address)];
    size_t size = sizeof bound;
    if (zmq_bind(link->wire.socket, link->endpoint) != 0 ||
        zmq_getsockopt(link->wire.socket, ZMQ_LAST_ENDPOINT, bound, &size) != 0)
        return give_up(link, "listen on", why);
    if (where)
        where->port = (uint16_t)strtoul(strrchr(bound, ':') + 1, NULL, 10);
    return link;
}

static bool start_monitor(network *net, net_link *link, failure *why)
{
    static atomic_ullong monitors_made;
    char *endpoint = string_printf("inproc://monitor-%llu", atomic_fetch_add(&monitors_made, 1));
    link->monitor = network_socket(net, ZMQ_PAIR, why);
    bool ok = link->monitor && zmq_socket_monitor(link->wire.socket, endpoint, WATCHED_EVENTS) == 0 &&
              zmq_connect(link->monitor, endpoint) == 0;
    free(endpoint);
    return ok;
}

net_link *link_connect(network *net, const address *where, failure *why)
{
    net_link *link = link_new(net, ROLE_CALLER, where, why);
    if (link &&
        ((where && !start_monitor(net, link, why)) || zmq_connect(link->wire.socket, link->endpoint) != 0))
        return give_up(link, "connect to", why);
    return link;
}

static void drop_packet(packet *unsent)
{
    buffer_release(unsent->header);
    buffer_release(unsent->payload);
    unsent->header = unsent->payload = NULL;
}

static void enter_state(net_link *link, link_state state)
{
    link->state = state;
    link->state_is_news = true;
    link->packets.is_quiet = false;
    link->redial_at_ms = NEVER;
    for (size_t i = 0; i < link->held_count; i++) {
        if (state == LINK_UP)
            packet_send(&link->wire, &link->held[i]);
        else
            drop_packet(&link->held[i]);
    }
    free(link->held);
    link->held = NULL;
    link->held_count = 0;
}

void link_close(net_link *link)
{
    if (!link)
        return;
    enter_state(link, LINK_BROKEN);
    if (link->monitor) {
        /* An event with no reader would block the I/O thread. */
        zmq_socket_monitor(link->wire.socket, NULL, 0);
        zmq_close(link->monitor);
    }
    zmq_close(link->wire.socket);
    free(link->endpoint);
    free(link);
}

static void note_event(net_link *link, uint16_t event)
{
    if (link->state == LINK_UP && event == ZMQ_EVENT_DISCONNECTED)
        enter_state(link, LINK_BROKEN);
    if (link->state != LINK_CONNECTING)
        return;
    if (event == ZMQ_EVENT_CONNECT_RETRIED && !link->was_turned_away)
        link->was_turned_away = link->state_is_news = true;
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED)
        enter_state(link, LINK_UP);
    else if (event == ZMQ_EVENT_DISCONNECTED && ++link->hang_ups == HANG_UPS_FOR_REFUSAL)
        enter_state(link, LINK_REFUSED);
    else
        link->redial_at_ms = clock_ms() + REDIAL_MS;
}

static void drain_monitor(net_link *link)
{
    uint16_t event;
    char endpoint;
    while (link->monitor && !link->events.is_quiet &&
           zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        zmq_recv(link->monitor, &endpoint, sizeof endpoint, ZMQ_DONTWAIT);
        note_event(link, event);
    }
}

/* Events come first: they may call a redial off, and none of the last attempt's may pass for the next's. */
static void tend(net_link *link)
{
    bool was_due = link->redial_at_ms != NEVER && clock_ms() >= link->redial_at_ms;
    drain_monitor(link);
    if (!was_due || link->state != LINK_CONNECTING)
        return;
    zmq_disconnect(link->wire.socket, link->endpoint);
    link->redial_at_ms = zmq_connect(link->wire.socket, link->endpoint) == 0 ? NEVER : clock_ms() + REDIAL_MS;
}

bool link_send(net_link *link, packet *outgoing)
{
    if (link->state == LINK_CONNECTING)
        tend(link);
    if (link->state == LINK_CONNECTING) {
        APPEND(link->held, link->held_count) = *outgoing;
        outgoing->header = outgoing->payload = NULL;
        return true;
    }
    if (link->state != LINK_UP) {
        drop_packet(outgoing);
        return false;
    }
    link->packets.is_quiet = false;
    bool sent = packet_send(&link->wire, outgoing);
    if (!sent && !link->wire.routed)
        enter_state(link, LINK_BROKEN);
    return sent;
}

bool link_receive(net_link *link, packet *incoming)
{
    if (!link->packets.is_quiet && packet_receive(&link->wire, incoming))
        return true;
    tend(link);
    return false;
}

link_state link_check(net_link *link)
{
    tend(link);
    link->state_is_news = false;
    return link->state;
}

bool link_is_turned_away(const net_link *link)
{
    return link->state == LINK_CONNECTING && link->was_turned_away && !link->hang_ups;
}

static zmq_pollitem_t poll_item(void *socket, lookout *watch)
{
    if (watch->is_quiet && !watch->descriptor)
        zmq_getsockopt(socket, ZMQ_FD, &watch->descriptor, &(size_t){sizeof watch->descriptor});
    return (zmq_pollitem_t){watch->is_quiet ? NULL : socket, watch->descriptor, ZMQ_POLLIN, 0};
}

/* Returns whether the socket is known to have something. A descriptor says only that it may. */
static bool take_item(const net_link *link, const zmq_pollitem_t *item, lookout *watch)
{
    watch->is_quiet = !item->revents && link->state == LINK_UP;
    return item->socket && item->revents;
}

/* Polls once. `items` has room for each link's socket and monitor, after `fd_count` descriptors. True if the
 * caller has something to see. */
static bool poll_links(net_link *const *links, size_t link_count, zmq_pollitem_t *items, size_t fd_count,
                       uint64_t until_ms)
{
    size_t count = fd_count;
    for (net_link *const *each = links; each < links + link_count; each++) {
        net_link *link = *each;
        if (link->redial_at_ms != NEVER)
            tend(link);
        until_ms = size_min(until_ms, link->state_is_news ? 0 : link->redial_at_ms);
        items[count++] = poll_item(link->wire.socket, &link->packets);
        if (link->monitor)
            items[count++] = poll_item(link->monitor, &link->events);
    }
    uint64_t now_ms = clock_ms();
    long timeout_ms = until_ms == NEVER ? -1 : (long)(until_ms - size_min(until_ms, now_ms));
    if (zmq_poll(items, (int)count, timeout_ms) < 0)
        return true; /* a signal, which the caller may be waiting for */
    bool news = false;
    for (size_t i = 0; i < fd_count; i++)
        news |= (items++)->revents != 0;
    for (net_link *const *each = links; each < links + link_count; each++) {
        net_link *link = *each;
        news |= take_item(link, items++, &link->packets);
        if (link->monitor && take_item(link, items++, &link->events))
            drain_monitor(link);
        news |= link->state_is_news;
        link->state_is_news = false;
    }
    return news;
}

void link_wait(net_link *const *links, size_t link_count, const int *fds, size_t fd_count, int timeout_ms)
{
    zmq_pollitem_t *items = allocate(2 * link_count + fd_count, sizeof *items);
    for (size_t i = 0; i < fd_count; i++)
        items[i] = (zmq_pollitem_t){.fd = fds[i], .events = ZMQ_POLLIN};
    uint64_t until_ms = timeout_ms < 0 ? NEVER : clock_ms() + (uint64_t)timeout_ms;
    while (!poll_links(links, link_count, items, fd_count, until_ms) && clock_ms() < until_ms)
        continue;
    free(items);
}
