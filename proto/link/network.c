#include "proto/link/network.h"

#include "common/base/thread.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <sodium.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <zmq.h>

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"

enum {
    CURVE_OVERHEAD_BYTES = 33,
    HANDSHAKE_TIMEOUT_MS = 5000,
    CONNECT_TIMEOUT_MS = 3500,
    KEEPALIVE_IDLE_SECONDS = 30,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    KEEPALIVE_PROBES = 6,
};

/* The frames of a request to the gate (ZeroMQ RFC 27). */
enum { ZAP_VERSION, ZAP_REQUEST, ZAP_DOMAIN, ZAP_ADDRESS, ZAP_IDENTITY, ZAP_MECHANISM, ZAP_KEY, ZAP_FRAMES };

typedef struct {
    int name, value;
} socket_option;

struct network {
    void *context;
    unsigned io_threads;
    atomic_uint callers;
    void *gate; /* the ZAP handler's socket, which its thread owns; NULL unless secure */
    pthread_t gate_thread;
    key_pair listener, caller;
};

#ifdef __SANITIZE_THREAD__
/* The sanitizer sees these libraries call the C library, but not the atomics that order those calls. */
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libzmq.so\ncalled_from_lib:libsodium.so\n";
}
#endif

static bool set_options(void *socket, const socket_option *options, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (zmq_setsockopt(socket, options[i].name, &options[i].value, sizeof(int)) != 0)
            return false;
    return true;
}

void *network_socket(network *net, int type, failure *why)
{
    static const socket_option options[] = {{ZMQ_LINGER, 0}, {ZMQ_SNDHWM, 0}, {ZMQ_RCVHWM, 0}};
    static const socket_option never_drop = {ZMQ_ROUTER_MANDATORY, 1};
    void *socket = zmq_socket(net->context, type);
    if (socket && set_options(socket, options, COUNT_OF(options)) &&
        (type != ZMQ_ROUTER || set_options(socket, &never_drop, 1)))
        return socket;
    fail(why, STATUS_SYSTEM, "cannot open a socket: %s", zmq_strerror(errno));
    if (socket)
        zmq_close(socket);
    return NULL;
}

static bool set_keys(const network *net, void *socket, key_role role)
{
    static const socket_option server = {ZMQ_CURVE_SERVER, 1};
    const key_pair *own = role == ROLE_LISTENER ? &net->listener : &net->caller;
    size_t size = sizeof own->public_key;
    if (zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, own->private_key, size) != 0)
        return false;
    if (role == ROLE_LISTENER)
        return set_options(socket, &server, 1) &&
               zmq_setsockopt(socket, ZMQ_ZAP_DOMAIN, ADMITTED_USER, strlen(ADMITTED_USER)) == 0;
    return zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, own->public_key, size) == 0 &&
           zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, net->listener.public_key, size) == 0;
}

bool network_prepare_tcp(network *net, void *socket, key_role role, const address *where, failure *why)
{
    const socket_option options[] = {
        /* For "*", libzmq takes both kinds of caller, or falls back to IPv4 on a host without IPv6. */
        {ZMQ_IPV6, strpbrk(where->host, ":*") != NULL},
        {ZMQ_BACKLOG, 2 * MAX_WORKERS},
        {ZMQ_TCP_KEEPALIVE, 1},
        {ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_IDLE_SECONDS},
        {ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_INTERVAL_SECONDS},
        {ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES},
        {ZMQ_CONNECT_TIMEOUT, CONNECT_TIMEOUT_MS},
        /* A caller that timed out on a frozen worker could not tell that from a refusal, so it waits. */
        {ZMQ_HANDSHAKE_IVL, role == ROLE_LISTENER ? HANDSHAKE_TIMEOUT_MS : 0},
        /* link.c does the retrying. Turning this off with -1 would discard unread packets at a break. */
        {ZMQ_RECONNECT_IVL, INT_MAX / 2},
    };
    int64_t cap_bytes = LINK_MAX_FRAME_BYTES + SLACK_BYTES + (net->gate ? CURVE_OVERHEAD_BYTES : 0);
    /* libzmq picks the I/O thread with the least load, but counts none until later, so callers that start
     * together would all encrypt on one. */
    uint64_t threads =
        role == ROLE_CALLER && net->io_threads ? (uint64_t)1 << net->callers++ % net->io_threads : 0;
    return (set_options(socket, options, COUNT_OF(options)) &&
            zmq_setsockopt(socket, ZMQ_AFFINITY, &threads, sizeof threads) == 0 &&
            zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &cap_bytes, sizeof cap_bytes) == 0 &&
            (!net->gate || set_keys(net, socket, role))) ||
           fail(why, STATUS_SYSTEM, "cannot set up a socket: %s", zmq_strerror(errno));
}

bool network_is_secure(const network *net)
{
    return net->gate != NULL;
}

/* Admits the callers' key and nothing else. False once the context shuts down. */
static bool answer_request(const network *net)
{
    uint8_t frames[ZAP_FRAMES + 1][sizeof net->caller.public_key];
    span request[ZAP_FRAMES + 1] = {{0}};
    size_t count = 0, flag_bytes = sizeof(int);
    bool fits = true;
    for (int more = 1; more; count++) {
        size_t slot = size_min(count, ZAP_FRAMES);
        int size = zmq_recv(net->gate, frames[slot], sizeof frames[slot], 0);
        if (size < 0 || zmq_getsockopt(net->gate, ZMQ_RCVMORE, &more, &flag_bytes) != 0)
            return errno == EINTR;
        request[slot] = (span){frames[slot], size_min((size_t)size, sizeof frames[slot])};
        fits &= slot != ZAP_KEY || (size_t)size == sizeof frames[slot];
    }
    bool admitted = count == ZAP_FRAMES && fits && span_equal(request[ZAP_MECHANISM], span_of("CURVE")) &&
                    sodium_memcmp(frames[ZAP_KEY], net->caller.public_key, sizeof frames[ZAP_KEY]) == 0;
    span none = span_of(""), status = span_of(admitted ? "200" : "400");
    span reply[] = {
        span_of("1.0"), request[ZAP_REQUEST], status, none, admitted ? span_of(ADMITTED_USER) : none, none};
    for (size_t i = 0; i < COUNT_OF(reply); i++)
        zmq_send(net->gate, reply[i].data, reply[i].size, i + 1 < COUNT_OF(reply) ? ZMQ_SNDMORE : 0);
    return true;
}

static void *keep_gate(void *context)
{
    const network *net = context;
    while (answer_request(net))
        continue;
    zmq_close(net->gate);
    return NULL;
}

/* With no gate, a CURVE listener admits whoever knows its public key. So this precedes every listener. */
static bool open_gate(network *net, const secret *key, failure *why)
{
    if (sodium_init() < 0)
        return fail(why, STATUS_SYSTEM, "cannot start libsodium");
    net->listener = secret_derive(key, ROLE_LISTENER);
    net->caller = secret_derive(key, ROLE_CALLER);
    void *gate = network_socket(net, ZMQ_REP, why);
    if (!gate)
        return false;
    if (zmq_bind(gate, ZAP_ENDPOINT) != 0) {
        fail(why, STATUS_SYSTEM, "cannot start authentication: %s", zmq_strerror(errno));
        zmq_close(gate);
        return false;
    }
    net->gate = gate;
    net->gate_thread = thread_start("gate", keep_gate, net);
    return true;
}

/* A caller takes three sockets and four descriptors, and the usual limit for each is about 1,024. */
static void allow_many_links(void *context)
{
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    zmq_ctx_set(context, ZMQ_MAX_SOCKETS, zmq_ctx_get(context, ZMQ_SOCKET_LIMIT));
}

/* libzmq takes every frame from malloc(), which by default hands such blocks back to the system, to be
 * faulted in afresh. Fixed bounds also stop one huge frame from raising what malloc() keeps. */
static void reuse_frame_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TRIM_THRESHOLD, 8 * MIB);
}

network *network_new(const secret *key, unsigned io_threads, failure *why)
{
    void *context = zmq_ctx_new();
    if (!context) {
        fail(why, STATUS_SYSTEM, "cannot start ZeroMQ: %s", zmq_strerror(errno));
        return NULL;
    }
    network *net = allocate(1, sizeof *net);
    net->context = context;
    net->io_threads = io_threads;
    zmq_ctx_set(context, ZMQ_IO_THREADS, (int)io_threads);
    if (!io_threads)
        return net;
    allow_many_links(context);
    reuse_frame_memory();
    if (!key || open_gate(net, key, why))
        return net;
    network_free(net);
    return NULL;
}

void network_free(network *net)
{
    if (!net)
        return;
    zmq_ctx_shutdown(net->context);
    if (net->gate)
        pthread_join(net->gate_thread, NULL);
    while (zmq_ctx_term(net->context) != 0 && errno == EINTR)
        continue;
    sodium_memzero(net, sizeof *net);
    free(net);
}
