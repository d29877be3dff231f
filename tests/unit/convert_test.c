#include "format/text/convert.h"

#include "tests/unit/dice.h"
#include "tests/unit/sandbox.h"

enum { LONGEST_FIELD = 40, ROOM = 2 * LONGEST_FIELD + 2 + SLACK_BYTES };

static dialect random_dialect(uint64_t *dice, size_t quoting_rules)
{
    static const uint8_t separators[] = {',', ';', '\t', ' '}, quotes[] = {'"', '"', '\''};
    return (dialect){.separator = DICE_PICK(dice, separators),
                     .quote = DICE_PICK(dice, quotes),
                     .quoting = (quoting_rule)dice_roll(dice, quoting_rules)};
}

static void the_short_cut_writes_what_the_rules_do(void **state)
{
    (void)state;
    static const uint8_t marks[] = {',', ';', '\t', ' ', '"', '\'', '\n', '\r', 0, '\\', '\\', 'N', 't'};
    uint64_t dice = 1, requoted = 0;
    for (int trial = 0; trial < 200000; trial++) {
        dialect in = random_dialect(&dice, QUOTING_INSIDE + 1), out = random_dialect(&dice, QUOTING_RFC + 1);
        in.escape = in.quoting != QUOTING_INSIDE && dice_roll(&dice, 2) ? '\\' : 0;
        uint8_t text[ROOM], scratch[ROOM], wanted[ROOM], found[ROOM];
        span raw = {text, dice_roll(&dice, 1 + dice_roll(&dice, LONGEST_FIELD))};
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = i < raw.size && dice_roll(&dice, trial % 2 ? 16 : 3) ? 'x' : DICE_PICK(&dice, marks);
        if (raw.size && dice_roll(&dice, 2))
            text[0] = text[raw.size - 1] = in.quote;
        ptrdiff_t size = field_rewrite(&in, &out, raw, scratch, wanted) - wanted;
        assert_int_equal(field_convert(&in, &out, raw, scratch, found) - found, size);
        assert_memory_equal(found, wanted, (size_t)size);
        const byte_marks stops = requote_marks(&in, &out);
        uint8_t *end =
            raw.size && can_requote(&in, &out) ? field_requote(&in, &out, &stops, raw, found) : NULL;
        requoted += end != NULL;
        assert_true(!end || span_equal((span){found, (size_t)(end - found)}, (span){wanted, (size_t)size}));
    }
    assert_true(requoted > 10000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_short_cut_writes_what_the_rules_do)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
