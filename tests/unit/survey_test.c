#include "format/text/survey.h"

#include "format/text/scanner.h"
#include "tests/unit/dice.h"
#include "tests/unit/sandbox.h"
#include "tests/unit/stored_text.h"

#define TEXT_BYTES (100 * KIB)
enum { SEEDS = 120, RANGES = 8 };

static reader_settings settings_for(const table_format *table)
{
    static range_reader files = {.read = read_stored};
    static long_row_permit permit = {.free_bytes = SIZE_MAX};
    static arena made = {.permit = &permit};
    static atomic_bool never;
    static failure why;
    return (reader_settings){table, .row_limit_bytes = MIB, .read_bytes = 5000, .files = &files,
                             &made, .cancelled = &never,    .why = &why};
}

/* Each seed has a few of these, so that some files can be read both ways for a long time. */
static void make_text(uint64_t *dice)
{
    static const char *const pieces[] = {"a,",         "b\n",       "\"\n\",", "\"\",", "\"x\ny,z\n\"\n",
                                         "\"\"\"\n",   "9\" nail,", "\",",     "\r\n",  "\r",
                                         " \"p\n\" ,", "\"\n\"q\n", "#\"\n",   "\\\n"};
    const char *chosen[] = {DICE_PICK(dice, pieces), DICE_PICK(dice, pieces), DICE_PICK(dice, pieces), "\n"};
    while (stored.size < TEXT_BYTES)
        bytes_append(&stored, span_of(DICE_PICK(dice, chosen)));
}

static uint64_t row_from(const dialect *format, uint64_t row, uint64_t offset)
{
    while (row < offset)
        row = row_scan(format, bytes_span(&stored), (uint32_t)row, false, NULL, 0).next;
    return row;
}

static void a_range_ends_where_reading_every_row_says(void **state)
{
    (void)state;
    static const dialect dialects[] = {{',', '"', QUOTING_RFC, .escape = 0},
                                       {',', '"', QUOTING_RFC, .escape = '\\'},
                                       {',', '"', QUOTING_RFC, .comment_size = 1, .comment = "#"},
                                       {',', '"', QUOTING_NONE, .escape = 0},
                                       {',', '"', QUOTING_NONE, .escape = '\\'}};
    size_t leaps[COUNT_OF(dialects)] = {0};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        size_t which = seed % 2 ? 0 : seed / 2 % COUNT_OF(dialects);
        table_format table = {.dialect = dialects[which]};
        reader_settings settings = settings_for(&table);
        make_text(&dice);
        input_file file = {.stored.size = stored.size};
        buffer *text = NULL;
        for (size_t i = 0; i < RANGES; i++) {
            uint64_t start = row_from(&table.dialect, 0, dice_roll(&dice, TEXT_BYTES / 4));
            uint64_t end = TEXT_BYTES - dice_roll(&dice, TEXT_BYTES / 4), lines = 0;
            survey range = {.start = start, .end = end, .is_exact = true};
            bytes_read = 0;
            assert_true(survey_text(&settings, &file, &text, &range));
            assert_int_equal(range.end, row_from(&table.dialect, start, end));
            leaps[which] += bytes_read < (range.end - start) / 2;
            assert_true(survey_add_lines(&settings, &file, start, range.end, &lines));
            assert_int_equal(lines, scanner_count_lines((span){stored.data + start, range.end - start}));
        }
        buffer_release(text);
        bytes_free(&stored);
    }
    assert_true(leaps[0] > SEEDS && leaps[3] > RANGES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_range_ends_where_reading_every_row_says)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
