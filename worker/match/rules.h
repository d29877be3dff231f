/* A join's conditions, as tests of a build record against a probe record.
 *
 * Every test is turned to read "the build value is below the probe's", by inverting heads where it must be
 * above. So the rows that pass are always the first in the test's order, and the open end of an interval is
 * simply the least build value or the greatest bound. */
#pragma once

#include "common/key/ordinal.h"
#include "proto/wire/record.h"

typedef struct {
    uint32_t build_field, probe_field;
    bool is_inverted, is_strict;
    span widening; /* --within, which moves the bound outwards; or empty */
} match_test;

typedef struct {
    match_test tests[MAX_COMPARISONS]; /* those that are indexed */
    size_t count;
    match_test reach[2]; /* --within in both directions, if `has_reach`, for the closest row */
    bool has_reach, is_near;
    bool picks_one_per_value; /* of rows with equal values, only one can ever be picked */
    bool picks_by_place;
    bool gives_pairs;
    pick_rule pick;
    uint32_t position_field;
} match_rules;

/* It points into `join`. */
match_rules match_rules_of(const join_plan *join);

ALWAYS_INLINE ordinal_head test_inversion(const match_test *test)
{
    return -(ordinal_head)test->is_inverted;
}

ALWAYS_INLINE ordinal_head test_head(const match_test *test, span build_value)
{
    return build_value.size ? ordinal_head_of(build_value) ^ test_inversion(test) : 0;
}

/* Whether values with this head from test_head() may differ. */
ALWAYS_INLINE bool test_head_has_tail(const match_test *test, ordinal_head head)
{
    return head && (head & 1) != test->is_inverted;
}

/* Orders two build values as the test does. */
int test_compare(const match_test *test, span a, span b);

/* Heads below `limit` pass. Unless `is_exact`, those from there on need test_passes(). */
typedef struct {
    ordinal_head limit;
    bool is_exact;
} test_bound;

ALWAYS_INLINE test_bound test_bound_of(const match_test *test, span probe_value)
{
    if (UNLIKELY(!probe_value.size))
        return (test_bound){ORDINAL_HEAD_MAX, true};
    ordinal_head head = ordinal_head_of(probe_value);
    if (test->widening.size) {
        ordinal_head sum;
        if (!ordinal_head_sum(head, ordinal_head_of(test->widening), test->is_inverted, &sum))
            return (test_bound){1, false};
        head = sum;
    }
    bool is_exact = !(head & 1);
    return (test_bound){(head ^ test_inversion(test)) + (is_exact & !test->is_strict), is_exact};
}

bool test_passes(const match_test *test, span build_value, span probe_value);
/* Whether `above` is nearer to the value than `below` is. */
bool match_is_nearer_above(span value, span below, span above);

/* Of two rows that a pick could take, it takes the one for which this is less. */
ALWAYS_INLINE uint64_t match_precedence(const match_rules *rules, span position)
{
    uint64_t place = __builtin_bswap64(load_u64(position.data));
    return rules->pick == PICK_FIRST ? place : ~place;
}
