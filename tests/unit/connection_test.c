/* Two ends of a connection, with their frames in our hands. */
#include "proto/link/connection.h"
#include "tests/unit/sandbox.h"

enum { CALLER, LISTENER };

typedef struct {
    connection *ends[2];
    queue sent[2], received[2];
} conversation;

static tls_context *ours, *theirs;

static int make_contexts(void **state)
{
    (void)state;
    ours = tls_context_new(&(secret){{1}}, &(failure){0});
    theirs = tls_context_new(&(secret){{2}}, &(failure){0});
    return ours && theirs ? 0 : -1;
}

static int free_contexts(void **state)
{
    (void)state;
    tls_context_free(ours);
    tls_context_free(theirs);
    return 0;
}

static void hear(conversation *talk, int end, packet frames)
{
    connection_decode(talk->ends[end], frames, &talk->sent[end], &talk->received[end]);
}

/* Keeps a copy of what the caller sent in `record`, unless that is NULL. */
static void carry_all(conversation *talk, queue *record)
{
    while (talk->sent[CALLER].first || talk->sent[LISTENER].first)
        for (int end = 0; end < 2; end++)
            for (packet frames; packet_queue_pop(&talk->sent[end], &frames); hear(talk, !end, frames))
                if (record && end == CALLER)
                    packet_queue_push(record, (packet){.header = buffer_copy(buffer_span(frames.header))});
}

static void begin(conversation *talk, tls_context *caller, tls_context *listener, queue *record)
{
    *talk = (conversation){0};
    talk->ends[CALLER] = connection_new(caller, false, &talk->sent[CALLER]);
    talk->ends[LISTENER] = connection_new(listener, true, &talk->sent[LISTENER]);
    carry_all(talk, record);
}

static void end(conversation *talk)
{
    for (int which = 0; which < 2; which++) {
        connection_free(talk->ends[which]);
        packet_queue_clear(&talk->sent[which]);
        packet_queue_clear(&talk->received[which]);
    }
}

static void say(conversation *talk, size_t size, compressor *packer)
{
    buffer *payload = buffer_new(size);
    memset(payload->data, 'x', payload->size = size);
    connection_encode(talk->ends[CALLER],
                      (packet){.header = buffer_copy(span_of("header")), .payload = payload}, packer,
                      &talk->sent[CALLER]);
}

static void assert_heard(conversation *talk, size_t size)
{
    packet got;
    assert_true(packet_queue_pop(&talk->received[LISTENER], &got));
    assert_true(span_equal(buffer_span(got.header), span_of("header")) && got.payload->size == size);
    assert_true(got.payload->data[0] == 'x' &&
                memcmp(got.payload->data, got.payload->data + 1, size - 1) == 0);
    packet_drop(&got);
}

static size_t queued_bytes(const queue *frames)
{
    size_t size = 0;
    for (const queue_link *item = frames->first; item; item = item->next)
        size += ((const queued_packet *)item)->content.header->size +
                buffer_span(((const queued_packet *)item)->content.payload).size;
    return size;
}

static void packets_arrive_compressed_or_not(void **state)
{
    (void)state;
    compressor *packer = compressor_new(COMPRESSION_ZSTD);
    for (int mode = 0; mode < 4; mode++) {
        conversation talk;
        begin(&talk, mode % 2 ? ours : NULL, mode % 2 ? ours : NULL, NULL);
        say(&talk, MIB, mode / 2 ? packer : NULL);
        assert_int_equal(queued_bytes(&talk.sent[CALLER]) < KIB, mode / 2);
        carry_all(&talk, NULL);
        assert_heard(&talk, MIB);
        end(&talk);
    }
    compressor_free(packer);
}

static void the_stream_goes_on_under_a_new_key(void **state)
{
    (void)state;
    conversation talk;
    begin(&talk, ours, ours, NULL);
    for (int i = 0; i < 70; i++) {
        say(&talk, 4 * MIB, NULL);
        carry_all(&talk, NULL);
        assert_heard(&talk, 4 * MIB);
    }
    end(&talk);
}

static void another_secret_is_refused_at_both_ends(void **state)
{
    (void)state;
    conversation talk;
    begin(&talk, ours, theirs, NULL);
    assert_true(connection_look(talk.ends[CALLER]) == CONNECTION_REFUSED &&
                connection_look(talk.ends[LISTENER]) == CONNECTION_REFUSED);
    end(&talk);
}

typedef enum { CHANGED, REPEATED, LEFT_OUT, CUT_SHORT, HARMS } harm;

static void a_harmed_stream_gives_no_packet(void **state)
{
    (void)state;
    for (harm done = 0; done < HARMS; done++) {
        conversation talk;
        begin(&talk, ours, ours, NULL);
        say(&talk, 1, NULL);
        carry_all(&talk, NULL);
        assert_heard(&talk, 1);
        say(&talk, MIB, NULL);
        packet first;
        assert_true(packet_queue_pop(&talk.sent[CALLER], &first));
        first.header->data[1000] ^= done == CHANGED;
        first.header->size -= done == CUT_SHORT ? 10 : 0;
        for (int times = done == REPEATED ? 2 : done != LEFT_OUT; times; times--)
            hear(&talk, LISTENER, (packet){.header = buffer_copy(buffer_span(first.header))});
        packet_drop(&first);
        carry_all(&talk, NULL);
        assert_null(talk.received[LISTENER].first);
        assert_int_equal(connection_look(talk.ends[LISTENER]), CONNECTION_FAILED);
        assert_true(connection_look(talk.ends[CALLER]) >= CONNECTION_REFUSED);
        end(&talk);
    }
}

static void a_recorded_conversation_cannot_be_played_again(void **state)
{
    (void)state;
    queue record = {0};
    conversation talk;
    begin(&talk, ours, ours, &record);
    say(&talk, 5, NULL);
    carry_all(&talk, &record);
    assert_heard(&talk, 5);
    connection_free(talk.ends[LISTENER]);
    talk.ends[LISTENER] = connection_new(ours, true, &talk.sent[LISTENER]);
    for (packet frames; packet_queue_pop(&record, &frames);)
        hear(&talk, LISTENER, frames);
    assert_null(talk.received[LISTENER].first);
    assert_int_equal(connection_look(talk.ends[LISTENER]), CONNECTION_REFUSED);
    end(&talk);
}

static bool holds(const queue *frames, const char *text, size_t size)
{
    const buffer *frame = ((const queued_packet *)frames->first)->content.header;
    return memmem(frame->data, frame->size, text, size) != NULL;
}

/* That is what keeps recorded traffic shut when the secret leaks. */
static void a_caller_offers_its_key_only_with_a_fresh_exchange(void **state)
{
    (void)state;
    queue hello = {0};
    connection *caller = connection_new(ours, false, &hello);
    /* The extension psk_key_exchange_modes, whose one entry is psk_dhe_ke. */
    assert_true(holds(&hello, "\x00\x2d\x00\x02\x01\x01", 6));
    packet_queue_clear(&hello);
    connection_free(caller);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(packets_arrive_compressed_or_not),
        cmocka_unit_test(the_stream_goes_on_under_a_new_key),
        cmocka_unit_test(another_secret_is_refused_at_both_ends),
        cmocka_unit_test(a_harmed_stream_gives_no_packet),
        cmocka_unit_test(a_recorded_conversation_cannot_be_played_again),
        cmocka_unit_test(a_caller_offers_its_key_only_with_a_fresh_exchange),
    };
    return cmocka_run_group_tests(tests, make_contexts, free_contexts);
}
