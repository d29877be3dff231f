#include "common/key/value_test.h"

#include <stdlib.h>

static bool compares_text(uint8_t passing)
{
    return passing == TEST_EQUAL || passing == (TEST_BELOW | TEST_ABOVE);
}

bool value_test_make(const value_rules *rules, uint8_t passing, span value, value_test *test, failure *why)
{
    *test = (value_test){.passing = passing, .value = bytes_copy(value)};
    if (compares_text(passing))
        return true;
    uint8_t ordinal[MAX_ORDINAL_BYTES + SLACK_BYTES], *end = NULL;
    value = bytes_span(&test->value);
    test->kind = compared_kind(rules, value);
    if (value.size && test->kind != KIND_NONE)
        end = compared_read(rules, test->kind, value, ordinal);
    if (!end)
        fail(why, STATUS_USAGE,
             "'%s' is not a number, an ISO time or an address; --time-format reads other forms of time, and "
             "--compare text compares bytes",
             show(value).text);
    bytes_free(&test->value);
    if (end)
        test->value = bytes_copy((span){ordinal, (size_t)(end - ordinal)});
    return end;
}

bool value_test_is_sound(const value_test *test, uint32_t columns)
{
    return test->column < columns && (unsigned)test->kind < KIND_COUNT &&
           (test->kind == KIND_NONE) == compares_text(test->passing) &&
           (test->kind == KIND_NONE || test->value.size);
}

void value_tests_free(value_test *tests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bytes_free(&tests[i].value);
    free(tests);
}

/* The first bytes settle most values, with no call and no branch that the data decides. */
ROW_LOOP static void test_texts(span wanted, bool must_equal, const span *values, size_t count,
                                bool *restrict fails)
{
    uint64_t mask = word_inside(wanted.size), head = wanted.size ? load_u64(wanted.data) : 0;
    for (size_t i = 0; i < count; i++) {
        bool is_equal = (values[i].size == wanted.size) & !((load_u64(values[i].data) ^ head) & mask);
        if (wanted.size > sizeof head && is_equal)
            is_equal = span_equal(values[i], wanted);
        fails[i] |= is_equal != must_equal;
    }
}

ROW_LOOP static void test_ordinals(const value_test *test, const span *values, size_t count,
                                   bool *restrict fails)
{
    span wanted = bytes_span(&test->value);
    for (size_t i = 0; i < count; i++) {
        int order = values[i].size ? ordinal_compare(values[i], wanted) : 0;
        fails[i] |= !values[i].size | !(test->passing >> (1 + (order > 0) - (order < 0)) & 1);
    }
}

/* An address and a number compare with each other. */
static bool read_as_other_kind(value_kind kind, const value_rules *rules, const null_spellings *nulls,
                               span *value, arena *made)
{
    value_kind other = kind == KIND_NUMBER ? KIND_ADDRESS : KIND_NUMBER;
    return compared_kinds_meet(kind, other) && compared_read_all(rules, nulls, other, value, 1, made);
}

size_t value_test_apply(const value_test *test, const value_rules *rules, const null_spellings *nulls,
                        span *values, size_t count, bool *fails, arena *made)
{
    if (test->kind == KIND_NONE) {
        test_texts(bytes_span(&test->value), test->passing == TEST_EQUAL, values, count, fails);
        return count;
    }
    size_t done = 0;
    while ((done += compared_read_all(rules, nulls, test->kind, values + done, count - done, made)) < count) {
        if (fails[done])
            values[done].size = 0;
        else if (!read_as_other_kind(test->kind, rules, nulls, &values[done], made))
            break;
        done++;
    }
    test_ordinals(test, values, done, fails);
    return done;
}

bool value_test_rules_out(const value_test *test, const value_rules *rules, const null_spellings *nulls,
                          span text)
{
    bytes padded = bytes_copy(text);
    span value = bytes_span(&padded);
    arena made = {.permit = &(long_row_permit){0}};
    bool fails = false;
    value_test_apply(test, rules, nulls, &value, 1, &fails, &made);
    arena_free(&made);
    bytes_free(&padded);
    return fails;
}
