#include "common/key/key.h"

#include "tests/unit/dice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <utf8proc.h>

#include <cmocka.h>

enum { ROUNDS = 20000 };

static const key_rules plain, folded = {.ignore_case = true}, normalized = {.normalize = true},
                              trimmed = {.trim = true}, numeric = {.numeric = true},
                              loosest = {true, true, true, true, false};

/* Gives key_part() no more room than it is promised, and slack that looks like more of the key. */
static bytes part_of(const key_rules *rules, span value)
{
    bytes spelling = bytes_copy(span_of("NA"));
    uint8_t *text = allocate(value.size + SLACK_BYTES, 1);
    uint8_t *scratch = allocate(key_part_bound(value.size) + SLACK_BYTES, 1);
    memset(mempcpy(text, value.data, value.size), value.size % 2 ? '7' : 0x81, SLACK_BYTES);
    span part = key_part(rules, &(null_spellings){&spelling, 1}, (span){text, value.size}, scratch);
    assert_true(part.size <= key_part_bound(value.size));
    bytes copy = bytes_copy(part);
    free(text);
    free(scratch);
    bytes_free(&spelling);
    return copy;
}

static bytes key_of(const key_rules *rules, size_t parts, const bytes *values)
{
    if (parts == 1)
        return part_of(rules, bytes_span(values));
    bytes key = {0};
    for (size_t i = 0; i < parts; i++) {
        bytes part = part_of(rules, bytes_span(&values[i]));
        bytes_append(&key, (span){(const uint8_t *)"", i > 0});
        uint8_t *end = bytes_reserve(&key, 2 * part.size);
        bytes_grew(&key, (size_t)(key_escape(bytes_span(&part), end) - end));
        bytes_free(&part);
    }
    return key;
}

static void assert_reads_as(const key_rules *rules, const char *value, const char *expected)
{
    bytes part = part_of(rules, span_of(value)), text = {0};
    key_describe(rules, 1, bytes_span(&part), &text);
    assert_string_equal((const char *)text.data, expected);
    bytes_free(&part);
    bytes_free(&text);
}

static int sign(int value)
{
    return (value > 0) - (value < 0);
}

static int compare_and_free(bytes one, bytes other)
{
    int order = sign(span_compare(bytes_span(&one), bytes_span(&other)));
    bytes_free(&one);
    bytes_free(&other);
    return order;
}

static void nulls_are_tested_after_trimming_and_before_folding(void **state)
{
    (void)state;
    assert_reads_as(&plain, "\\N", "");
    assert_reads_as(&numeric, "NA", "");
    assert_reads_as(&plain, " NA", " NA");
    assert_reads_as(&trimmed, "\u3000\\N\t", "");
    assert_reads_as(&trimmed, "\u00a0 ", "");
    assert_reads_as(&folded, "Na", "na");
}

static void text_is_trimmed_folded_and_normalized(void **state)
{
    (void)state;
    assert_reads_as(&trimmed, "\xc2\x85\u2028 a b\u202f\r\n", "a b");
    assert_reads_as(&trimmed, "\u200ba\xa0", "\u200ba\xa0");
    assert_reads_as(&trimmed, "\u00e0", "\u00e0");
    assert_reads_as(&folded, "@AZ[`az{ LONGER THAN A WORD", "@az[`az{ longer than a word");
    assert_reads_as(&folded, "Stra\u00dfe \u03a3\u03c2", "strasse \u03c3\u03c3");
    assert_reads_as(&folded, "\u00c9\xc9X\xe2\x82\u00c9\xf0", "\u00e9\xc9x\xe2\x82\u00e9\xf0");
    assert_reads_as(&normalized, "E\u0301\xff\u0301\u212b", "\u00c9\xff\u0301\u00c5");
    assert_reads_as(&normalized, "\u1100\u1161\u11a8\uac00\u11a7", "\uac01\uac00\u11a7");
    assert_reads_as(&loosest, " E\u0301 ", "\u00e9");
}

static void assert_agrees_with_library(span text, bool fold, bool normalize)
{
    uint8_t *first, *second;
    utf8proc_ssize_t size =
        utf8proc_map(text.data, (utf8proc_ssize_t)text.size, &first, fold ? UTF8PROC_CASEFOLD : 0);
    size = utf8proc_map(first, size, &second, normalize ? UTF8PROC_COMPOSE | UTF8PROC_STABLE : 0);
    assert_true(size >= 0);
    key_rules rules = {.ignore_case = fold, .normalize = normalize};
    assert_int_equal(compare_and_free(part_of(&rules, text), bytes_copy((span){second, (size_t)size})), 0);
    free(first);
    free(second);
}

static void append_point(bytes *text, int32_t point)
{
    bytes_grew(text, (size_t)utf8proc_encode_char(point, bytes_reserve(text, 4)));
}

static void every_character_is_rewritten_as_utf8proc_has_it(void **state)
{
    (void)state;
    for (int32_t point = 1; point < 0x30000; point++) {
        if (!utf8proc_codepoint_valid(point))
            continue;
        bytes text = {0};
        for (int i = 0; i < 2; i++)
            append_point(&text, point);
        assert_agrees_with_library(bytes_span(&text), point % 2, true);
        /* Its decomposed form must be put together again. */
        uint8_t *apart = utf8proc_NFD(text.data);
        if (strcmp((const char *)apart, (const char *)text.data) != 0)
            assert_agrees_with_library(span_of((const char *)apart), false, true);
        free(apart);
        bytes_free(&text);
    }
}

static void runs_of_marks_are_rewritten_as_utf8proc_has_them(void **state)
{
    (void)state;
    const int32_t points[] = {0x301,  0x323,  0x308,  0x345,  0x344,  0xf73,   0x5b0, 0x327,
                              'A',    'e',    0xdf,   0x130,  0x390,  0x9c7,   0x9be, 0x1f82,
                              0x1100, 0x1161, 0x11a8, 0xac00, 0x212b, 0x1d160, 0x4e2d};
    uint64_t dice = 1;
    for (int round = 0; round < ROUNDS; round++) {
        bytes text = {0};
        bool only_marks = round % 50 == 0;
        for (size_t left = 1 + dice_roll(&dice, only_marks ? 200 : 8); left; left--)
            append_point(&text, points[dice_roll(&dice, only_marks ? 8 : COUNT_OF(points))]);
        assert_agrees_with_library(bytes_span(&text), round % 3 != 0, round % 3 != 1);
        bytes_free(&text);
    }
}

static void numbers_have_one_spelling(void **state)
{
    (void)state;
    const char *const same[][2] = {{"007", "7"},  {"7.", "7"},    {"+7.0", "7"},       {"-0.00", "0"},
                                   {".5", "0.5"}, {"100", "100"}, {"-01.050", "-1.05"}};
    for (size_t i = 0; i < COUNT_OF(same); i++) {
        assert_reads_as(&numeric, same[i][0], same[i][1]);
        assert_int_equal(
            compare_and_free(part_of(&numeric, span_of(same[i][0])), part_of(&numeric, span_of(same[i][1]))),
            0);
    }
    const char *const texts[] = {"07a", "01e3",   ".",  "-",  "+-1", "01.2.0",
                                 " 07", "01,000", "0/", "0:", "\xb0"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_reads_as(&numeric, texts[i], texts[i]);
        assert_int_equal(
            compare_and_free(part_of(&numeric, span_of("99999")), part_of(&numeric, span_of(texts[i]))), -1);
    }
}

/* Of one width and with a sign, so that comparing them as text compares their sizes. */
static bytes padded_number(uint64_t *dice)
{
    const size_t lengths[] = {0, 1, 2, 3, 7, 8, 9, 16, 17, 111, 112, 113, 255, 256, 300};
    size_t whole = DICE_PICK(dice, lengths), fraction = dice_roll(dice, 12);
    bytes text = bytes_copy(span_of(dice_roll(dice, 2) ? "+" : "-"));
    for (size_t i = 0; i < 313; i++) {
        bool is_digit = i >= 300 - whole && i <= 300 + fraction;
        uint8_t byte = (uint8_t)(i == 300 ? '.' : is_digit ? "0019"[dice_roll(dice, 4)] : '0');
        bytes_append(&text, (span){&byte, 1});
    }
    return text;
}

static int number_sign(const bytes *text)
{
    return !strpbrk((const char *)text->data, "19") ? 0 : text->data[0] == '-' ? -1 : 1;
}

static void numbers_order_by_value_at_any_length(void **state)
{
    (void)state;
    uint64_t dice = 2;
    for (int round = 0; round < ROUNDS / 4; round++) {
        bytes one = padded_number(&dice), other = padded_number(&dice), text = {0};
        int expected = number_sign(&one) == number_sign(&other)
                           ? number_sign(&one) * sign(memcmp(one.data + 1, other.data + 1, one.size - 1))
                           : sign(number_sign(&one) - number_sign(&other));
        bytes part = part_of(&numeric, bytes_span(&one));
        key_describe(&numeric, 1, bytes_span(&part), &text);
        assert_int_equal(
            compare_and_free(part_of(&numeric, bytes_span(&text)), bytes_copy(bytes_span(&part))), 0);
        assert_int_equal(compare_and_free(part, part_of(&numeric, bytes_span(&other))), expected);
        bytes_free(&one);
        bytes_free(&other);
        bytes_free(&text);
    }
}

static bytes awkward_value(uint64_t *dice)
{
    const char *const pieces[] = {"", "\1", "\2", "0", "7", ".", "-", " ", "A", "\u00c9", "\xff", "12345678"};
    bytes text = bytes_copy(span_of(""));
    for (size_t left = dice_roll(dice, 4); left; left--) {
        const char *piece = DICE_PICK(dice, pieces);
        bytes_append(&text, (span){(const uint8_t *)piece, size_max(strlen(piece), 1)});
    }
    return text;
}

static void keys_order_part_by_part_and_loosen(void **state)
{
    (void)state;
    const key_rules *const all_rules[] = {&plain, &folded, &trimmed, &numeric, &loosest};
    uint64_t dice = 3;
    for (int round = 0; round < ROUNDS; round++) {
        const key_rules *rules = DICE_PICK(&dice, all_rules);
        size_t parts = 1 + dice_roll(&dice, 3);
        bytes one[3], other[3], loosened = {0};
        int expected = 0;
        bool has_null = false;
        for (size_t i = 0; i < parts; i++) {
            one[i] = awkward_value(&dice);
            other[i] = awkward_value(&dice);
            bytes part = part_of(rules, bytes_span(&one[i]));
            has_null |= !part.size;
            int order = compare_and_free(part, part_of(rules, bytes_span(&other[i])));
            expected = expected ? expected : order;
        }
        bytes key = key_of(rules, parts, one);
        assert_int_equal(key_has_null(parts, bytes_span(&key)), has_null);
        key_loosen(rules, &loosest, parts, bytes_span(&key), &loosened);
        assert_int_equal(compare_and_free(loosened, key_of(&loosest, parts, one)), 0);
        assert_int_equal(compare_and_free(key, key_of(rules, parts, other)), expected);
        for (size_t i = 0; i < parts; i++) {
            bytes_free(&one[i]);
            bytes_free(&other[i]);
        }
    }
}

static void any_bytes_are_shown_safely(void **state)
{
    (void)state;
    assert_string_equal(key_show(&plain, 3, (span){(const uint8_t *)"a\0\0\1\1b", 6}).text, "a,,\\x00b");
    uint64_t dice = 4;
    for (int round = 0; round < ROUNDS; round++) {
        size_t size = dice_roll(&dice, 9);
        uint8_t *key = allocate(size, 1);
        for (size_t i = 0; i < size; i++)
            key[i] = (uint8_t)(dice_roll(&dice, 2) ? dice_roll(&dice, 256) : dice_roll(&dice, 4) - 1);
        shown text = key_show(&numeric, 1 + dice_roll(&dice, 3), (span){key, size});
        for (const char *at = text.text; *at; at++)
            assert_true((uint8_t)*at >= ' ');
        free(key);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nulls_are_tested_after_trimming_and_before_folding),
        cmocka_unit_test(text_is_trimmed_folded_and_normalized),
        cmocka_unit_test(every_character_is_rewritten_as_utf8proc_has_it),
        cmocka_unit_test(runs_of_marks_are_rewritten_as_utf8proc_has_them),
        cmocka_unit_test(numbers_have_one_spelling),
        cmocka_unit_test(numbers_order_by_value_at_any_length),
        cmocka_unit_test(keys_order_part_by_part_and_loosen),
        cmocka_unit_test(any_bytes_are_shown_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
