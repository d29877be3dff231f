/* Writes valid inputs for the fuzzers to start from, into scanner/, message/ and batch/ here. */
#include "tests/fuzz/fuzz.h"
#include "tests/unit/message_model.h"
#include "tests/unit/record_model.h"

static void write_seed(const char *target, size_t number, span choices, span rest)
{
    char *path = string_printf("%s/seed-%zu", target, number);
    FILE *file = fopen(path, "w");
    REQUIRE(file);
    REQUIRE(fwrite(choices.data, 1, choices.size, file) == choices.size);
    REQUIRE(fwrite(rest.data, 1, rest.size, file) == rest.size && fclose(file) == 0);
    free(path);
}

static void write_texts(void)
{
    static const char *const rows[] = {"1,plain,,text\n", "\"a,\"\"b\",\"two\r\nlines\"\r\n", "#\"note\n",
                                       " \"x\" ,9\" nail\r", "\"a,b\"c,\"open\n"};
    uint64_t dice = 1;
    for (uint8_t number = 0; number < (uint8_t)(12 * COUNT_OF(rows)); number++) {
        scanner_choices choices = {',', '"', '#', number % 12, UINT8_MAX, 128};
        bytes text = {0};
        for (size_t count = 1 + dice_roll(&dice, 30); count; count--)
            bytes_append(&text, span_of(rows[dice_roll(&dice, number / 12 + 1U)]));
        write_seed("scanner", number, (span){(const uint8_t *)&choices, sizeof choices}, bytes_span(&text));
        bytes_free(&text);
    }
}

static void write_messages(void)
{
    for (message_kind kind = 0; kind < MESSAGE_KIND_COUNT; kind++) {
        message *content = example_message(kind);
        buffer *header = message_encode(content);
        write_seed("message", kind, span_of(""), buffer_span(header));
        buffer_release(header);
        message_free(content);
    }
}

static void write_batches(void)
{
    static const uint8_t widths[] = {1, 2, 3, 4, 5, 14, 15};
    uint64_t dice = 1;
    for (uint8_t number = 0; number < (uint8_t)(4 * COUNT_OF(widths)); number++) {
        uint8_t width = widths[number / 4], parts = number % 4 + 1;
        record_recipe recipe = {width, number % 2 ? 15 : 40, width == 2 ? 300 : 3, 6};
        bytes batch = random_batch(&dice, recipe, parts, 24U / parts);
        batch_choices choices = {width - 1, parts - 1, number};
        write_seed("batch", number, (span){(const uint8_t *)&choices, sizeof choices}, bytes_span(&batch));
        bytes_free(&batch);
    }
}

int main(void)
{
    write_texts();
    write_messages();
    write_batches();
    return EXIT_SUCCESS;
}
