/* Writes valid inputs for the fuzzers to start from, into each one's folder here. */
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/parquet_seeds.h"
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

static void write_parquet(void)
{
    static const uint8_t codecs[] = {CODEC_NONE, CODEC_SNAPPY,  CODEC_NONE,      CODEC_GZIP,
                                     CODEC_ZSTD, CODEC_LZ4_RAW, CODEC_LZ4_HADOOP};
    uint64_t dice = 1;
    size_t number = 0;
    for (uint8_t type = 0; type < (uint8_t)COUNT_OF(page_types); type++) {
        bytes footer = seed_footer(type);
        write_seed("parquet_footer", type, span_of(""), bytes_span(&footer));
        bytes_free(&footer);
        for (unsigned choice = 0; choice < 3 * (PARQUET_BYTE_STREAM_SPLIT + 1); choice++, number++) {
            pages_choices choices = {type, codecs[number % COUNT_OF(codecs)], number % 2,
                                     2 * SEED_PAGE_ROWS / 8, (uint8_t)(choice % 3 * 7)};
            bytes chunk = seed_chunk(&dice, &choices, choice / 3);
            write_seed("parquet_pages", number, (span){(const uint8_t *)&choices, sizeof choices},
                       bytes_span(&chunk));
            bytes_free(&chunk);
        }
    }
}

int main(void)
{
    write_parquet();
    write_texts();
    write_messages();
    write_batches();
    return EXIT_SUCCESS;
}
