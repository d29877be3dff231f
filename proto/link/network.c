#include "proto/link/network.h"

#include "common/base/thread.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <zmq.h>

enum {
    HANDSHAKE_TIMEOUT_MS = 5000,
    CONNECT_TIMEOUT_MS = 3500,
    KEEPALIVE_IDLE_SECONDS = 30,
    KEEPALIVE_INTERVAL_SECONDS = 10,
    KEEPALIVE_PROBES = 6,
};

typedef struct {
    int name, value;
} socket_option;

struct network {
    void *context;
    unsigned io_threads;
    atomic_uint callers;
    tls_context *tls;
    coder_pool *coders;
    bool has_started;
};

#ifdef __SANITIZE_THREAD__
/* The sanitizer sees these libraries call the C library, but not the atomics that order those calls. */
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:libzmq.so\ncalled_from_lib:libcrypto.so\ncalled_from_lib:libssl.so\n";
}
#endif

static bool set_options(void *socket, const socket_option *options, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (zmq_setsockopt(socket, options[i].name, &options[i].value, sizeof(int)) != 0)
            return false;
    return true;
}

static void explain_abort(int number)
{
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler,cert-sig30-c): abort() raised it on this thread */
    process_give_up(NO_THREAD_TEXT);
}

/* libzmq starts its threads with its first socket, and aborts if it cannot. */
static void *open_first_socket(network *net, int type)
{
    void (*before)(int) = signal(SIGABRT, explain_abort);
    void *socket = zmq_socket(net->context, type);
    signal(SIGABRT, before);
    net->has_started = true;
    return socket;
}

void *network_socket(network *net, int type, failure *why)
{
    static const socket_option options[] = {{ZMQ_LINGER, 0}, {ZMQ_SNDHWM, 0}, {ZMQ_RCVHWM, 0}};
    static const socket_option never_drop = {ZMQ_ROUTER_MANDATORY, 1};
    void *socket = net->has_started ? zmq_socket(net->context, type) : open_first_socket(net, type);
    if (socket && set_options(socket, options, COUNT_OF(options)) &&
        (type != ZMQ_ROUTER || set_options(socket, &never_drop, 1)))
        return socket;
    fail(why, STATUS_SYSTEM, "cannot open a socket: %s", zmq_strerror(errno));
    if (socket)
        zmq_close(socket);
    return NULL;
}

bool network_prepare_tcp(network *net, void *socket, bool listens, const address *where, failure *why)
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
        {ZMQ_HANDSHAKE_IVL, listens ? HANDSHAKE_TIMEOUT_MS : 0},
        /* link.c does the retrying. Turning this off with -1 would discard unread packets at a break. */
        {ZMQ_RECONNECT_IVL, INT_MAX / 2},
    };
    int64_t cap_bytes = (int64_t)(net->tls ? TLS_FRAME_BYTES : LINK_MAX_FRAME_BYTES + SLACK_BYTES);
    /* libzmq picks the I/O thread with the least load, but counts none until later, so callers that start
     * together would all share one. */
    uint64_t threads = !listens && net->io_threads ? (uint64_t)1 << net->callers++ % net->io_threads : 0;
    return (set_options(socket, options, COUNT_OF(options)) &&
            zmq_setsockopt(socket, ZMQ_AFFINITY, &threads, sizeof threads) == 0 &&
            zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &cap_bytes, sizeof cap_bytes) == 0) ||
           fail(why, STATUS_SYSTEM, "cannot set up a socket: %s", zmq_strerror(errno));
}

tls_context *network_tls(const network *net)
{
    return net->tls;
}

coder_pool *network_coders(const network *net)
{
    return net->coders;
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
    zmq_ctx_set(context, ZMQ_MAX_SOCKETS, zmq_ctx_get(context, ZMQ_SOCKET_LIMIT)); /* a caller takes three */
    reuse_frame_memory();
    net->coders = coder_pool_new(io_threads);
    if (!key || (net->tls = tls_context_new(key, why)))
        return net;
    network_free(net);
    return NULL;
}

void network_free(network *net)
{
    if (!net)
        return;
    coder_pool_free(net->coders);
    tls_context_free(net->tls);
    while (zmq_ctx_term(net->context) != 0 && errno == EINTR)
        continue;
    free(net);
}
