#include "worker/match/rules.h"

static match_test test_of(const comparison *asked, side build)
{
    bool right_is_above = asked->op == OP_LESS || asked->op == OP_LESS_OR_EQUAL;
    return (match_test){asked->fields[build], asked->fields[side_other(build)],
                        .is_inverted = right_is_above == (build == SIDE_RIGHT),
                        .is_strict = asked->op == OP_LESS || asked->op == OP_GREATER};
}

match_rules match_rules_of(const join_plan *join)
{
    const conditions *asked = &join->conditions;
    match_rules rules = {.count = asked->count,
                         .has_reach = asked->within.size,
                         .is_near = asked->count && asked->comparisons[0].op == OP_NEAR,
                         .picks_by_place = conditions_pick_by_place(asked),
                         .gives_pairs = join->pair.field_count,
                         .pick = asked->pick,
                         .position_field = asked->position_field};
    rules.picks_one_per_value = rules.pick != PICK_ALL && !rules.picks_by_place;
    for (size_t i = 0; i < asked->count; i++)
        rules.tests[i] = test_of(&asked->comparisons[i], join->build);
    const match_test *first = &rules.tests[0];
    for (int way = 0; way < 2; way++)
        rules.reach[way] = (match_test){first->build_field, first->probe_field, .is_inverted = way,
                                        .widening = bytes_span(&asked->within)};
    if (rules.has_reach && rules.pick != PICK_CLOSEST) {
        if (rules.is_near)
            rules.tests[0] = rules.reach[0];
        rules.tests[rules.count++] = rules.reach[!first->is_inverted];
    }
    return rules;
}

int test_compare(const match_test *test, span a, span b)
{
    if (!a.size || !b.size)
        return (a.size != 0) - (b.size != 0);
    return test->is_inverted ? ordinal_compare(b, a) : ordinal_compare(a, b);
}

bool test_passes(const match_test *test, span build_value, span probe_value)
{
    test_bound bound = test_bound_of(test, probe_value);
    ordinal_head head = test_head(test, build_value);
    bool is_head_known = bound.limit != 1;
    if (bound.is_exact || head < bound.limit || (is_head_known && head > bound.limit))
        return head < bound.limit;
    if (!test->widening.size)
        return test_compare(test, build_value, probe_value) < !test->is_strict;
    int way = test->is_inverted ? -1 : 1;
    return ordinal_sum_sign((span[]){build_value, probe_value, test->widening}, (int[]){way, -way, -1}) <= 0;
}

bool match_is_nearer_above(span value, span below, span above)
{
    ordinal_head middle = ordinal_head_of(value), down, up;
    if (ordinal_head_sum(middle, ordinal_head_of(below), true, &down) &&
        ordinal_head_sum(ordinal_head_of(above), middle, true, &up) && !(up & 1))
        return up < down;
    return ordinal_sum_sign((span[]){value, below, above}, (int[]){2, -1, -1}) > 0;
}
