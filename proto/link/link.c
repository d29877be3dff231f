/* A listener is a ROUTER and a caller a DEALER. libzmq would reconnect a caller in mid-stream, so it is told
 * never to retry: a caller dials again by itself, only until it is first up, and holds its packets until
 * then. It learns what became of each attempt from its socket's monitor. */
#include "proto/link/link.h"

#include "common/base/descriptors.h"
#include "common/base/thread.h"
#include "proto/link/gate.h"
#include "proto/link/network.h"

#include <errno.h>
#include <stdlib.h>
#include <zmq.h>

#define EMBEDDED_ENDPOINT "inproc://worker"
#define NEVER UINT64_MAX

enum {
    REDIAL_MS = 50,
    /* A listener that happens to be dying hangs up too. */
    MOST_HANG_UPS = 3,
    CALLER_EVENTS = ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED,
    LISTENER_EVENTS = ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL,
    MESSAGES_IN_A_PULL = 1024,
};

struct net_link {
    frame_socket wire;
    char *endpoint;
    void *monitor; /* over TCP */
    lookout events;
    remote_set remotes;
    link_state state;
    bool state_is_news;

    /* A caller's. */
    bool was_turned_away, has_ended;
    unsigned hang_ups;
    uint64_t redial_at_ms;
    queue held;

    /* A listener's. */
    gate door;
    bool has_met_older_caller;
};

static bool start_monitor(network *net, net_link *link, failure *why)
{
    static atomic_ullong monitors_made;
    char *endpoint = string_printf("inproc://monitor-%llu", atomic_fetch_add(&monitors_made, 1));
    link->monitor = network_socket(net, ZMQ_PAIR, why);
    bool ok =
        link->monitor && ((zmq_socket_monitor(link->wire.socket, endpoint,
                                              link->wire.routed ? LISTENER_EVENTS : CALLER_EVENTS) == 0 &&
                           zmq_connect(link->monitor, endpoint) == 0) ||
                          fail(why, STATUS_SYSTEM, "cannot open a socket: %s", zmq_strerror(errno)));
    free(endpoint);
    return ok;
}

static net_link *link_new(network *net, bool listens, const address *where, failure *why)
{
    if (where && !descriptors_are_spare(why))
        return NULL;
    void *socket = network_socket(net, listens ? ZMQ_ROUTER : ZMQ_DEALER, why);
    if (!socket)
        return NULL;
    net_link *link = allocate(1, sizeof *link);
    link->wire = (frame_socket){socket, listens, .embedded = !where};
    link->remotes = (remote_set){&link->wire, network_tls(net), .coders = where ? network_coders(net) : NULL};
    link->endpoint =
        where ? string_printf("tcp://%s", address_show(where).text) : string_printf(EMBEDDED_ENDPOINT);
    link->state = listens || !where ? LINK_UP : LINK_CONNECTING;
    link->redial_at_ms = NEVER;
    if (!where || (network_prepare_tcp(net, socket, listens, where, why) && start_monitor(net, link, why)))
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
    net_link *link = link_new(net, true, where, why);
    if (!link)
        return NULL;
    char bound[2 * sizeof(address)];
    size_t size = sizeof bound;
    if (zmq_bind(link->wire.socket, link->endpoint) != 0 ||
        zmq_getsockopt(link->wire.socket, ZMQ_LAST_ENDPOINT, bound, &size) != 0)
        return give_up(link, "listen on", why);
    if (where)
        link->door.port = where->port = (uint16_t)strtoul(strrchr(bound, ':') + 1, NULL, 10);
    return link;
}

net_link *link_connect(network *net, const address *where, failure *why)
{
    net_link *link = link_new(net, false, where, why);
    return link && zmq_connect(link->wire.socket, link->endpoint) != 0 ? give_up(link, "connect to", why)
                                                                       : link;
}

static void enter_state(net_link *link, link_state state)
{
    link->state = state;
    link->state_is_news = true;
    link->wire.news.is_quiet = false;
    link->redial_at_ms = NEVER;
    for (packet next; state == LINK_UP && packet_queue_pop(&link->held, &next);)
        remotes_send(&link->remotes, &next);
    packet_queue_clear(&link->held);
}

void link_close(net_link *link)
{
    if (!link)
        return;
    packet_queue_clear(&link->held);
    remotes_clear(&link->remotes);
    gate_free(&link->door);
    if (link->monitor) {
        /* An event with no reader would block the I/O thread. */
        zmq_socket_monitor(link->wire.socket, NULL, 0);
        zmq_close(link->monitor);
    }
    zmq_close(link->wire.socket);
    free(link->endpoint);
    free(link);
}

static void note_listener_event(net_link *link, uint16_t event, int value)
{
    if (event == ZMQ_EVENT_ACCEPTED && link->remotes.tls)
        gate_note_accepted(&link->door, value, clock_ms());
    if (event == ZMQ_EVENT_DISCONNECTED) {
        gate_note_closed(&link->door, value);
        remotes_note_closed(&link->remotes, value);
        link->wire.news.is_quiet = false;
    }
    if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL && value == ZMQ_PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH)
        link->has_met_older_caller = link->state_is_news = true;
}

static void note_caller_event(net_link *link, uint16_t event)
{
    if (link->state == LINK_UP && event == ZMQ_EVENT_DISCONNECTED) {
        link->has_ended = link->state_is_news = true;
        link->wire.news.is_quiet = false;
    }
    if (link->state != LINK_CONNECTING)
        return;
    if (event == ZMQ_EVENT_CONNECT_RETRIED && !link->was_turned_away)
        link->was_turned_away = link->state_is_news = true;
    remotes_clear(&link->remotes);
    link->redial_at_ms = NEVER;
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
        /* A listener speaks second, so what is there came by an earlier connection. */
        for (packet stale; link->remotes.tls && frames_receive(&link->wire, &stale);)
            packet_drop(&stale);
        remotes_greet(&link->remotes);
        if (!link->remotes.tls)
            enter_state(link, LINK_UP);
    } else if (event == ZMQ_EVENT_DISCONNECTED && ++link->hang_ups == MOST_HANG_UPS) {
        enter_state(link, LINK_HUNG_UP);
    } else {
        link->redial_at_ms = clock_ms() + REDIAL_MS;
    }
}

static void drain_monitor(net_link *link)
{
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t value;
    } event;
    char endpoint;
    while (link->monitor && !link->events.is_quiet &&
           zmq_recv(link->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        zmq_recv(link->monitor, &endpoint, sizeof endpoint, ZMQ_DONTWAIT);
        if (link->wire.routed)
            note_listener_event(link, event.kind, event.value);
        else
            note_caller_event(link, event.kind);
    }
}

/* Reads the socket until a packet is whole. True if the socket was found empty. */
static bool pull(net_link *link)
{
    remotes_collect(link->remotes.coders);
    for (int i = 0; i < MESSAGES_IN_A_PULL && !link->remotes.arrived.first; i++) {
        packet frames;
        if (!frames_receive(&link->wire, &frames))
            return true;
        /* A new caller may have the descriptor of one whose end is still in the monitor. */
        if (link->wire.routed && !remotes_know(&link->remotes, &frames.route)) {
            link->events.is_quiet = false;
            drain_monitor(link);
        }
        remotes_take(&link->remotes, frames);
    }
    return false;
}

static void tend_listener(net_link *link)
{
    drain_monitor(link);
    if (pull(link))
        remotes_forget_closed(&link->remotes);
    if (link->door.count && clock_ms() >= link->door.due_ms) {
        link->events.is_quiet = false;
        drain_monitor(link);
        gate_check(&link->door, &link->remotes, clock_ms());
    }
}

/* A link does not break while a thread is still decoding what came before the break. */
static void follow_connection(net_link *link)
{
    connection_state state = remotes_state(&link->remotes);
    if (state == CONNECTION_OPEN && link->state == LINK_CONNECTING)
        enter_state(link, LINK_UP);
    else if (state == CONNECTION_REFUSED)
        enter_state(link, LINK_REFUSED);
    else if (state == CONNECTION_FAILED || (link->has_ended && !remotes_are_busy(&link->remotes)))
        enter_state(link, LINK_BROKEN);
}

/* Events come first: they may call a redial off, and none of the last attempt's may pass for the next's. */
static void tend_caller(net_link *link)
{
    bool was_due = link->redial_at_ms != NEVER && clock_ms() >= link->redial_at_ms;
    drain_monitor(link);
    pull(link);
    if (link->remotes.count && link->state <= LINK_UP)
        follow_connection(link);
    if (!was_due || link->redial_at_ms == NEVER)
        return;
    zmq_disconnect(link->wire.socket, link->endpoint);
    link->redial_at_ms = zmq_connect(link->wire.socket, link->endpoint) == 0 ? NEVER : clock_ms() + REDIAL_MS;
}

static void tend(net_link *link)
{
    if (!link->wire.embedded)
        (link->wire.routed ? tend_listener : tend_caller)(link);
}

bool link_send(net_link *link, packet *outgoing)
{
    if (link->state == LINK_CONNECTING)
        tend(link);
    if (link->state == LINK_CONNECTING) {
        packet_queue_push(&link->held, *outgoing);
        outgoing->header = outgoing->payload = NULL;
        return true;
    }
    if (link->state != LINK_UP) {
        packet_drop(outgoing);
        return false;
    }
    bool sent =
        link->wire.embedded ? frames_send(&link->wire, outgoing) : remotes_send(&link->remotes, outgoing);
    if (!sent && !link->wire.routed)
        link->has_ended = link->state_is_news = true;
    if (!sent && link->wire.embedded && !link->wire.routed)
        enter_state(link, LINK_BROKEN);
    return sent;
}

bool link_receive(net_link *link, packet *incoming)
{
    if (link->wire.embedded)
        return frames_receive(&link->wire, incoming);
    if (!link->remotes.arrived.first)
        tend(link);
    return packet_queue_pop(&link->remotes.arrived, incoming);
}

link_state link_check(net_link *link)
{
    tend(link);
    link->state_is_news = false;
    return link->state;
}

bool link_take_older_caller(net_link *link)
{
    bool has_met = link->has_met_older_caller;
    link->has_met_older_caller = false;
    return has_met;
}

bool link_is_connecting(const net_link *link)
{
    return link->state == LINK_CONNECTING;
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

static bool has_news(const net_link *link)
{
    return link->state_is_news || link->remotes.arrived.first;
}

/* When the link needs tending though nothing has come. */
static uint64_t due_ms(const net_link *link)
{
    return link->door.count ? link->door.due_ms : link->redial_at_ms;
}

/* Polls once. `items` has room for three for each link, after `fd_count` descriptors. True if the caller has
 * something to see. */
static bool poll_links(net_link *const *links, size_t link_count, zmq_pollitem_t *items, size_t fd_count,
                       uint64_t until_ms)
{
    size_t count = fd_count;
    for (net_link *const *each = links; each < links + link_count; each++)
        if (due_ms(*each) != NEVER || (*each)->has_ended)
            tend(*each);
    for (net_link *const *each = links; each < links + link_count; each++) {
        net_link *link = *each;
        until_ms = size_min(until_ms, has_news(link) ? 0 : due_ms(link));
        items[count++] = poll_item(link->wire.socket, &link->wire.news);
        if (link->monitor)
            items[count++] = poll_item(link->monitor, &link->events);
    }
    for (size_t i = 0; i < link_count; i++)
        if (links[i]->remotes.coders && (!i || links[i]->remotes.coders != links[i - 1]->remotes.coders))
            items[count++] =
                (zmq_pollitem_t){.fd = coder_pool_bell(links[i]->remotes.coders), .events = ZMQ_POLLIN};
    uint64_t now_ms = clock_ms();
    long timeout_ms = until_ms == NEVER ? -1 : (long)(until_ms - size_min(until_ms, now_ms));
    if (zmq_poll(items, (int)count, timeout_ms) < 0)
        return true; /* a signal, which the caller may be waiting for */
    bool news = false;
    for (size_t i = 0; i < fd_count; i++)
        news |= (items++)->revents != 0;
    for (net_link *const *each = links; each < links + link_count; each++) {
        news |= take_item(*each, items++, &(*each)->wire.news) && (*each)->wire.embedded;
        if ((*each)->monitor)
            take_item(*each, items++, &(*each)->events);
    }
    /* Only now, since tending one link may send on another, which is then no longer quiet. */
    for (net_link *const *each = links; each < links + link_count; each++)
        tend(*each);
    for (net_link *const *each = links; each < links + link_count; each++) {
        news |= has_news(*each);
        (*each)->state_is_news = false;
    }
    return news;
}

void link_wait(net_link *const *links, size_t link_count, const int *fds, size_t fd_count, int timeout_ms)
{
    zmq_pollitem_t *items = allocate(3 * link_count + fd_count, sizeof *items);
    for (size_t i = 0; i < fd_count; i++)
        items[i] = (zmq_pollitem_t){.fd = fds[i], .events = ZMQ_POLLIN};
    uint64_t until_ms = timeout_ms < 0 ? NEVER : clock_ms() + (uint64_t)timeout_ms;
    while (!poll_links(links, link_count, items, fd_count, until_ms) && clock_ms() < until_ms)
        continue;
    free(items);
}
