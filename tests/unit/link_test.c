#include "proto/link/link.h"

#include "common/base/thread.h"
#include "tests/unit/sandbox.h"

#include <arpa/inet.h>
#include <malloc.h>

enum { PATIENCE_MS = 60000 };

static const secret ours = {{1}}, theirs = {{2}};
static failure why;

typedef struct {
    network *server, *client;
    address where;
    net_link *listener, *caller;
    int port_holder; /* 0 for an embedded link */
} pair;

static const pair *current;

/* Binds a free port without listening, so that nothing takes it by chance while a listener is away. */
static int hold_port(address *where)
{
    struct sockaddr_in bound = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int holder = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    assert_int_equal(bind(holder, (struct sockaddr *)&bound, sizeof bound), 0);
    assert_int_equal(getsockname(holder, (struct sockaddr *)&bound, &(socklen_t){sizeof bound}), 0);
    *where = (address){"127.0.0.1", ntohs(bound.sin_port)};
    return holder;
}

static pair pair_new(const secret *server_key, const secret *client_key)
{
    pair made = {.server = network_new(server_key, 1, &why), .client = network_new(client_key, 1, &why)};
    made.port_holder = hold_port(&made.where);
    made.listener = link_listen(made.server, &made.where, &why);
    made.caller = link_connect(made.client, &made.where, &why);
    assert_true(made.listener && made.caller);
    return made;
}

static void pair_free(pair *links)
{
    current = NULL;
    link_close(links->caller);
    link_close(links->listener);
    network_free(links->client);
    network_free(links->server);
    if (links->port_holder)
        close(links->port_holder);
}

static bool send_text(net_link *link, link_route route, const char *header, buffer *payload)
{
    return link_send(link, &(packet){route, buffer_copy(span_of(header)), payload});
}

/* A link moves only while its owner waits on it, and here one thread owns both ends. */
static void wait_on_both(net_link *link, int timeout_ms)
{
    net_link *both[] = {link, current && current->listener == link ? current->caller
                              : current                            ? current->listener
                                                                   : NULL};
    link_wait(both, both[1] ? 2 : 1, NULL, 0, timeout_ms);
}

static packet await_text(net_link *link, const char *header)
{
    packet got = {0};
    for (uint64_t end = clock_ms() + PATIENCE_MS; !link_receive(link, &got) && clock_ms() < end;)
        wait_on_both(link, PATIENCE_MS);
    assert_true(span_equal(buffer_span(got.header), span_of(header)));
    buffer_release(got.header);
    return got;
}

static void await_change(net_link *link, link_state from, link_state to)
{
    for (uint64_t end = clock_ms() + PATIENCE_MS; link_check(link) == from && clock_ms() < end;)
        wait_on_both(link, PATIENCE_MS);
    assert_int_equal(link_check(link), to);
}

static buffer *dirty_payload(size_t size)
{
    buffer *payload = buffer_new(size);
    memset(payload->data, 'x', size + SLACK_BYTES);
    payload->size = size;
    return payload;
}

static void carries_packets_both_ways(void **state)
{
    pair links = pair_new(*state, *state);
    current = &links;
    const size_t sizes[] = {0, 1, 9000, MIB, LINK_MAX_FRAME_BYTES};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        assert_true(send_text(links.caller, (link_route){0}, "data", dirty_payload(sizes[i])));
    await_change(links.caller, LINK_CONNECTING, LINK_UP);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        packet got = await_text(links.listener, "data");
        assert_int_equal(got.payload->size, sizes[i]);
        assert_null(memchr(got.payload->data, 0, sizes[i]));
        assert_memory_equal(got.payload->data + sizes[i], (uint8_t[SLACK_BYTES]){0}, SLACK_BYTES);
        buffer_release(got.payload);
        assert_true(send_text(links.listener, got.route, "thanks", NULL));
        assert_null(await_text(links.caller, "thanks").payload);
    }
    assert_true(send_text(links.caller, (link_route){0}, "too big", dirty_payload(LINK_MAX_FRAME_BYTES + 1)));
    await_change(links.caller, LINK_UP, LINK_BROKEN);
    pair_free(&links);
}

static void a_small_payload_keeps_little_memory(void **state)
{
    pair links = pair_new(*state, *state);
    current = &links;
    await_change(links.caller, LINK_CONNECTING, LINK_UP);
    buffer *kept[1000];
    size_t before_bytes = mallinfo2().uordblks;
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        assert_true(send_text(links.caller, (link_route){0}, "data", dirty_payload(100)));
        kept[i] = await_text(links.listener, "data").payload;
    }
    assert_in_range(mallinfo2().uordblks, 0, before_bytes + COUNT_OF(kept) * KIB);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        buffer_release(kept[i]);
    pair_free(&links);
}

static void refuses_other_secrets(void **state)
{
    (void)state;
    const secret *keys[][2] = {{&ours, &theirs}, {&ours, NULL}, {NULL, &ours}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        pair links = pair_new(keys[i][0], keys[i][1]);
        current = &links;
        send_text(links.caller, (link_route){0}, "hello", dirty_payload(10));
        while (link_check(links.caller) <= LINK_UP)
            wait_on_both(links.caller, PATIENCE_MS);
        assert_int_equal(link_check(links.caller), LINK_REFUSED);
        assert_false(send_text(links.caller, (link_route){0}, "hello", dirty_payload(10)));
        assert_false(link_receive(links.listener, &(packet){0}));
        pair_free(&links);
    }
}

static void finds_a_late_listener_and_drops_nothing(void **state)
{
    pair links = pair_new(*state, *state);
    current = &links;
    link_close(links.caller);
    link_close(links.listener);
    network_free(links.server); /* which waits until the port is closed */
    links.caller = link_connect(links.client, &links.where, &why);
    char number[16];
    for (int i = 0; i < 5000; i++) {
        snprintf(number, sizeof number, "%d", i);
        assert_true(send_text(links.caller, (link_route){0}, number, NULL));
    }
    link_wait(&links.caller, 1, NULL, 0, 300);
    assert_int_equal(link_check(links.caller), LINK_CONNECTING);
    links.server = network_new(*state, 1, &why);
    links.listener = link_listen(links.server, &links.where, &why);
    await_change(links.caller, LINK_CONNECTING, LINK_UP);
    for (int i = 0; i < 5000; i++) {
        snprintf(number, sizeof number, "%d", i);
        await_text(links.listener, number);
    }
    pair_free(&links);
}

static void stays_broken_but_keeps_what_arrived(void **state)
{
    pair links = pair_new(*state, *state);
    current = &links;
    send_text(links.caller, (link_route){0}, "hello", NULL);
    await_change(links.caller, LINK_CONNECTING, LINK_UP);
    send_text(links.listener, await_text(links.listener, "hello").route, "farewell", NULL);
    link_wait(&links.caller, 1, NULL, 0, PATIENCE_MS);
    link_close(links.listener);
    network_free(links.server);
    links.server = network_new(*state, 1, &why);
    links.listener = link_listen(links.server, &links.where, &why);
    send_text(links.caller, (link_route){0}, "mid-stream", NULL);
    link_wait(&links.listener, 1, NULL, 0, 300);
    await_change(links.caller, LINK_UP, LINK_BROKEN);
    assert_false(link_receive(links.listener, &(packet){0}));
    await_text(links.caller, "farewell");
    assert_false(send_text(links.caller, (link_route){0}, "more", NULL));
    pair_free(&links);
}

static void a_listener_notices_a_caller_go(void **state)
{
    pair links = pair_new(*state, *state);
    current = &links;
    send_text(links.caller, (link_route){0}, "hello", NULL);
    await_change(links.caller, LINK_CONNECTING, LINK_UP);
    link_route route = await_text(links.listener, "hello").route;
    link_close(links.caller);
    links.caller = NULL;
    for (uint64_t end = clock_ms() + PATIENCE_MS;
         send_text(links.listener, route, "beat", NULL) && clock_ms() < end;)
        link_wait(&links.listener, 1, NULL, 0, 5);
    assert_false(send_text(links.listener, route, "beat", dirty_payload(10)));
    assert_null(link_listen(links.client, &links.where, &why));
    assert_failure(&why, STATUS_SYSTEM, "already in use");
    pair_free(&links);
}

static void holds_a_link_to_each_of_the_most_workers(void **state)
{
    pair links = pair_new(*state, *state);
    current = &links;
    net_link *callers[MAX_WORKERS + 1] = {[MAX_WORKERS] = links.listener};
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        callers[i] = link_connect(links.client, &links.where, &why);
        assert_non_null(callers[i]);
    }
    for (size_t i = 0; i < MAX_WORKERS; i++) {
        while (link_check(callers[i]) == LINK_CONNECTING)
            link_wait(callers, COUNT_OF(callers), NULL, 0, PATIENCE_MS);
        assert_int_equal(link_check(callers[i]), LINK_UP);
    }
    for (size_t i = 0; i < MAX_WORKERS; i++)
        link_close(callers[i]);
    pair_free(&links);
}

static void *echo_once(void *listener)
{
    packet got = await_text(listener, "data");
    got.payload->data[0] = 'y';
    send_text(listener, got.route, "echo", got.payload);
    return NULL;
}

static void an_embedded_link_makes_no_copy(void **state)
{
    (void)state;
    pair links = {.server = network_new(NULL, 0, &why)};
    links.listener = link_listen(links.server, NULL, &why);
    links.caller = link_connect(links.server, NULL, &why);
    assert_int_equal(link_check(links.caller), LINK_UP);
    int bell = bell_new();
    bell_ring(bell);
    link_wait(&links.caller, 1, &bell, 1, -1);
    close(bell);

    pthread_t thread = thread_start("echo", echo_once, links.listener);
    buffer *payload = dirty_payload(MIB);
    const uint8_t *data = payload->data;
    assert_true(send_text(links.caller, (link_route){0}, "data", payload));
    payload = await_text(links.caller, "echo").payload;
    assert_ptr_equal(payload->data, data);
    assert_int_equal(payload->size, MIB);
    assert_int_equal(data[0], 'y');
    buffer_release(payload);
    pthread_join(thread, NULL);
    assert_true(send_text(links.caller, (link_route){0}, "unread", dirty_payload(10)));
    pair_free(&links);
}

#define PLAIN_AND_SECURE(test) cmocka_unit_test(test), cmocka_unit_test_prestate(test, (void *)&ours)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLAIN_AND_SECURE(carries_packets_both_ways),
        PLAIN_AND_SECURE(a_small_payload_keeps_little_memory),
        PLAIN_AND_SECURE(finds_a_late_listener_and_drops_nothing),
        PLAIN_AND_SECURE(stays_broken_but_keeps_what_arrived),
        PLAIN_AND_SECURE(a_listener_notices_a_caller_go),
        PLAIN_AND_SECURE(holds_a_link_to_each_of_the_most_workers),
        cmocka_unit_test(refuses_other_secrets),
        cmocka_unit_test(an_embedded_link_makes_no_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
