#include "proto/link/channel.h"
#include "tests/unit/message_model.h"
#include "tests/unit/sandbox.h"

/* From a copy of just that size, so that a sanitizer sees any read beyond it. */
static bool decodes(const uint8_t *header, size_t size)
{
    uint8_t *exact = memcpy(allocate(size_max(size, 1), 1), header, size);
    message *decoded = message_decode((span){exact, size}, buffer_copy(span_of("payload")));
    bool is_good = decoded;
    message_free(decoded);
    free(exact);
    return is_good;
}

/* Frees the message. */
static bool survives_the_wire(message *content)
{
    buffer *header = message_encode(content);
    message *decoded = message_decode(buffer_span(header), NULL);
    bool survives = decoded && (content->kind != MESSAGE_START || job_is_sound(&decoded->start.plan));
    assert_true(!decoded || messages_equal(content, decoded));
    message_free(decoded);
    buffer_release(header);
    message_free(content);
    return survives;
}

static void every_kind_arrives_with_all_that_it_carries(void **state)
{
    (void)state;
    for (message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++)
        assert_true(survives_the_wire(example_message(kind)));
}

/* One line of hex for each kind. */
static bytes wire_form(void)
{
    bytes text = {0};
    for (message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        message *content = example_message(kind);
        buffer *header = message_encode(content);
        for (size_t i = 0; i < header->size; i++)
            bytes_printf(&text, "%02x", header->data[i]);
        bytes_printf(&text, "\n");
        buffer_release(header);
        message_free(content);
    }
    return text;
}

/* Builds that differ on the wire must differ in PROTOCOL_VERSION. A new version's file is written by the
 * first run, which fails. */
static void the_wire_form_is_that_of_its_version(void **state)
{
    (void)state;
    char *path = string_printf("%s/wire-%d.txt", GOLDEN_FOLDER, PROTOCOL_VERSION);
    bytes now = wire_form(), golden = {0};
    FILE *file = fopen(path, "re");
    if (file)
        bytes_grew(&golden, fread(bytes_reserve(&golden, now.size + 1), 1, now.size + 1, file));
    else if ((file = fopen(path, "we")))
        fputs((const char *)now.data, file);
    assert_true(file && fclose(file) == 0);
    assert_true(span_equal(bytes_span(&now), bytes_span(&golden)));
    bytes_free(&now);
    bytes_free(&golden);
    free(path);
}

static void a_header_that_is_too_short_or_too_long_is_refused(void **state)
{
    (void)state;
    for (message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        message *content = example_message(kind);
        buffer *header = message_encode(content);
        bytes padded = bytes_copy(buffer_span(header));
        for (size_t size = 0; size <= header->size + 1; size++)
            assert_int_equal(decodes(padded.data, size), size == header->size);
        bytes_free(&padded);
        buffer_release(header);
        message_free(content);
    }
}

static void of_another_version_only_the_number_is_read(void **state)
{
    (void)state;
    const uint8_t header[] = {PROTOCOL_VERSION + 1, 0xdd, 0xff};
    message *content = message_decode((span){header, sizeof header}, NULL);
    assert_non_null(content);
    assert_int_equal(content->version, PROTOCOL_VERSION + 1);
    assert_false(channel_accept(&(channel){0}, content));
    message_free(content);
}

#define DECODES(...) decodes((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static void declared_sizes_are_not_believed(void **state)
{
    (void)state;
    assert_true(DECODES(PROTOCOL_VERSION, MESSAGE_FAILED, 0, 0, 0, 0, 0xc4, 1, 'x', STATUS_INPUT));
    assert_false(DECODES(PROTOCOL_VERSION, MESSAGE_FAILED, 0, 0, 0, 0, 0xc6, 0xff, 0xff, 0xff, 0xff, 'x', 1));
    assert_false(DECODES(PROTOCOL_VERSION, MESSAGE_FAILED, 0, 0, 0, 0, 0xdd, 0xff, 0xff, 0xff, 0xff, 'x', 1));
    assert_false(DECODES(PROTOCOL_VERSION, MESSAGE_ENDED, 0, 0, 0, 0xcd, 0x10, 0, 0, 0));
    assert_false(DECODES(PROTOCOL_VERSION, MESSAGE_KIND_COUNT, 0, 0, 0));
}

#define ASSERT_REFUSED(kind, change)                                                                         \
    do {                                                                                                     \
        message *content = example_message(kind);                                                            \
        content->change;                                                                                     \
        assert_false(survives_the_wire(content));                                                            \
    } while (0)

static void values_out_of_range_are_refused(void **state)
{
    (void)state;
    ASSERT_REFUSED(MESSAGE_OUTPUT, output.which = STREAM_COUNT);
    ASSERT_REFUSED(MESSAGE_GOODBYE, status = STATUS_SYSTEM + 1);
    ASSERT_REFUSED(MESSAGE_BATCH, peer.which = SIDE_RIGHT + 1);
    ASSERT_REFUSED(MESSAGE_BEGIN, begin.ranges = MAX_PARTITIONS + 1);
    ASSERT_REFUSED(MESSAGE_BEGIN, begin.sizes[0].records = 401);
    ASSERT_REFUSED(MESSAGE_SURVEY, survey.file.stored.size = UINT64_MAX);
    ASSERT_REFUSED(MESSAGE_ENDED, ended.keys.halvings = 64);
}

static void a_job_whose_parts_do_not_fit_is_refused(void **state)
{
    (void)state;
    ASSERT_REFUSED(MESSAGE_START, start.plan.tables[0].key_columns[0] = 2);
    ASSERT_REFUSED(MESSAGE_START, start.plan.tables[1].slots[0].count = 2);
    ASSERT_REFUSED(MESSAGE_START, start.plan.tables[2].key_count = 0);
    ASSERT_REFUSED(MESSAGE_START, start.plan.tables[0].format.dialect.separator = '\n');
    ASSERT_REFUSED(MESSAGE_START, start.plan.tables[0].format.dialect.quote = ' ');
    ASSERT_REFUSED(MESSAGE_START, start.plan.joins[0].partitions = 3);
    ASSERT_REFUSED(MESSAGE_START, start.plan.joins[1].build = SIDE_LEFT);
    ASSERT_REFUSED(MESSAGE_START, start.plan.joins[0].pair.fields[1].pieces[0].field = 3);
    ASSERT_REFUSED(MESSAGE_START,
                   start.plan.joins[0].unmatched[SIDE_RIGHT].fields[1].pieces[0].from = SIDE_LEFT);
    ASSERT_REFUSED(MESSAGE_START, start.plan.joins[0].unmatched_field[SIDE_RIGHT] = 1);
    ASSERT_REFUSED(MESSAGE_START, start.plan.joins[1].unmatched_field[SIDE_LEFT] = 2);
    ASSERT_REFUSED(MESSAGE_START, start.plan.output.ordered = false);
    ASSERT_REFUSED(MESSAGE_START, start.plan.frame_bytes = 0);
    ASSERT_REFUSED(MESSAGE_START, start.plan.parts_folder.data[1] = 0);
}

static void a_channel_takes_only_the_next_message_of_its_job(void **state)
{
    (void)state;
    message next = {.version = PROTOCOL_VERSION, .job_id = 7, .sequence = 5};
    channel line = {.job_id = 7, .received = 5};
    assert_true(channel_accept(&line, &next));
    assert_false(channel_accept(&line, &next));
    assert_false(channel_accept(&(channel){.job_id = 7, .received = 4}, &next));
    assert_false(channel_accept(&(channel){.job_id = 8, .received = 5}, &next));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_arrives_with_all_that_it_carries),
        cmocka_unit_test(the_wire_form_is_that_of_its_version),
        cmocka_unit_test(a_header_that_is_too_short_or_too_long_is_refused),
        cmocka_unit_test(of_another_version_only_the_number_is_read),
        cmocka_unit_test(declared_sizes_are_not_believed),
        cmocka_unit_test(values_out_of_range_are_refused),
        cmocka_unit_test(a_job_whose_parts_do_not_fit_is_refused),
        cmocka_unit_test(a_channel_takes_only_the_next_message_of_its_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
