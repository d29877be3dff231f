/* One test of --where, made ready for the values of one table. */
#pragma once

#include "common/key/compared.h"

/* A bit for each way in which a value may stand to the test's own, and pass. */
typedef enum { TEST_BELOW = 1, TEST_EQUAL = 2, TEST_ABOVE = 4 } test_outcome;

typedef struct {
    uint32_t column;
    uint8_t passing; /* test_outcome bits */
    value_kind kind; /* KIND_NONE for = and !=, which compare text */
    bytes value;     /* the text, or else its ordinal */
} value_test;

/* Leaves `column` at 0. Fails with STATUS_USAGE if `value` cannot be compared. */
bool value_test_make(const value_rules *rules, uint8_t passing, span value, value_test *test, failure *why);
bool value_test_is_sound(const value_test *test, uint32_t columns);
void value_tests_free(value_test *tests, size_t count);

/* Sets `fails` for each value that does not pass, and passes over those for which it is set. Stops at a value
 * of another kind, and returns how many it did. Those that it did are overwritten. */
size_t value_test_apply(const value_test *test, const value_rules *rules, const null_spellings *nulls,
                        span *values, size_t count, bool *fails, arena *made);
/* Whether a text is sure to fail. It needs no slack. */
bool value_test_rules_out(const value_test *test, const value_rules *rules, const null_spellings *nulls,
                          span text);
