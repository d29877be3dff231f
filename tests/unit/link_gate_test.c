/* What a secure listener lets in, tried with callers that link_connect() would never make. */
#include "common/base/thread.h"
#include "proto/link/network.h"
#include "tests/unit/sandbox.h"

#include <zmq.h>

enum { PATIENCE_MS = 60000 };

static const secret ours = {{1}};
static failure why;
static network *net;
static net_link *listener;
static address where = {.host = "127.0.0.1"};

static int start_listener(void **state)
{
    (void)state;
    net = network_new(&ours, 1, &why);
    listener = link_listen(net, &where, &why);
    return listener ? 0 : -1;
}

static int stop_listener(void **state)
{
    (void)state;
    link_close(listener);
    network_free(net);
    return 0;
}

/* Calls, lets `act` send, and waits until the listener hangs up. Nothing may get through. */
static void await_hang_up(const char *events, void (*act)(void *caller))
{
    void *caller = network_socket(net, ZMQ_DEALER, &why), *monitor = network_socket(net, ZMQ_PAIR, &why);
    assert_true(network_prepare_tcp(net, caller, false, &where, &why));
    char *endpoint = string_printf("tcp://%s", address_show(&where).text);
    zmq_socket_monitor(caller, events, ZMQ_EVENT_DISCONNECTED);
    zmq_connect(monitor, events);
    assert_int_equal(zmq_connect(caller, endpoint), 0);
    act(caller);
    uint64_t start_ms = clock_ms();
    for (uint16_t event; zmq_recv(monitor, &event, sizeof event, ZMQ_DONTWAIT) < 0;) {
        assert_true(clock_ms() < start_ms + PATIENCE_MS);
        assert_false(link_receive(listener, &(packet){0}));
        link_wait(&listener, 1, NULL, 0, 5);
    }
    zmq_socket_monitor(caller, NULL, 0);
    zmq_close(monitor);
    zmq_close(caller);
    free(endpoint);
}

static void send_many_frames(void *caller)
{
    static const uint8_t frame[1000];
    for (int left = 100; left-- > 0;)
        zmq_send(caller, frame, sizeof frame, left ? ZMQ_SNDMORE : 0);
}

static void send_plain_text(void *caller)
{
    zmq_send(caller, "hello, listener", 15, 0);
}

static void a_stranger_may_send_little_and_stay_briefly(void **state)
{
    (void)state;
    await_hang_up("inproc://idle", send_plain_text);
    await_hang_up("inproc://busy", send_many_frames);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_stranger_may_send_little_and_stay_briefly)};
    return cmocka_run_group_tests(tests, start_listener, stop_listener);
}
