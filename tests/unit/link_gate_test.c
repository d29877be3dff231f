/* What a listener lets in, tried with callers that link_connect() would never make. */
#include "proto/link/link.h"

#include "proto/link/network.h"
#include "tests/unit/sandbox.h"

#include <zmq.h>

enum { PATIENCE_MS = 60000 };

static const secret ours = {{1}}, theirs = {{2}};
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

/* It knows the listener's public key, and has its own keys from `key`. */
static void *caller_new(const secret *key)
{
    void *socket = network_socket(net, ZMQ_DEALER, &why);
    key_pair own = secret_derive(key, ROLE_CALLER);
    assert_true(network_prepare_tcp(net, socket, ROLE_CALLER, &where, &why));
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, own.public_key, sizeof own.public_key);
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, own.private_key, sizeof own.private_key);
    return socket;
}

static void dial(void *socket)
{
    char *endpoint = string_printf("tcp://%s", address_show(&where).text);
    assert_int_equal(zmq_connect(socket, endpoint), 0);
    free(endpoint);
}

static void the_public_key_is_not_enough(void **state)
{
    (void)state;
    void *caller = caller_new(&theirs), *monitor = network_socket(net, ZMQ_PAIR, &why);
    zmq_socket_monitor(caller, "inproc://verdict",
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
    zmq_connect(monitor, "inproc://verdict");
    dial(caller);
    zmq_send(caller, "hello", 5, 0);
    uint16_t event = 0;
    zmq_recv(monitor, &event, sizeof event, 0);
    assert_int_equal(event, ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
    assert_false(link_receive(listener, &(packet){0}));
    zmq_socket_monitor(caller, NULL, 0);
    zmq_close(monitor);
    zmq_close(caller);
}

static void malformed_packets_are_passed_over(void **state)
{
    (void)state;
    const uint8_t slack[SLACK_BYTES + 1] = {[SLACK_BYTES] = 1};
    const span payloads[] = {{slack, SLACK_BYTES - 1}, {slack, SLACK_BYTES + 1}};
    void *caller = caller_new(&ours);
    dial(caller);
    for (size_t i = 0; i < COUNT_OF(payloads); i++) {
        zmq_send(caller, "bad", 3, ZMQ_SNDMORE);
        zmq_send(caller, payloads[i].data, payloads[i].size, 0);
    }
    for (int left = 5; left-- > 0;)
        zmq_send(caller, slack, SLACK_BYTES, left ? ZMQ_SNDMORE : 0);
    zmq_send(caller, "good", 4, 0);
    packet got;
    while (!link_receive(listener, &got))
        link_wait(&listener, 1, NULL, 0, PATIENCE_MS);
    assert_true(span_equal(buffer_span(got.header), span_of("good")));
    assert_null(got.payload);
    buffer_release(got.header);
    zmq_close(caller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_public_key_is_not_enough),
        cmocka_unit_test(malformed_packets_are_passed_over),
    };
    return cmocka_run_group_tests(tests, start_listener, stop_listener);
}
