/* The options that go with comparisons in --on. */
#include "master/cli/flags.h"

#include "common/key/compared.h"

enum { PICK, WITHIN, COMPARE };

static const char *const pick_names[] = {"all", "first", "last", "closest", NULL};

static const flag condition_table[] = {
    [PICK] = {"pick", "WHICH", "of a row's matches: all, first, last or closest", pick_names,
              .kind = FLAG_CHOICE, .repeats = true},
    [WITHIN] = {"within", "D", "at most D apart: a number, or 5ms, 5s, 5m, 5h, 5d", .kind = FLAG_TEXT},
    [COMPARE] = {"compare", "text", "compare bytes, not numbers, times or addresses",
                 (const char *const[]){"text", NULL}, .kind = FLAG_CHOICE},
};

static bool read_distance(const char *given, distance *within, failure *why)
{
    static const struct {
        const char *name;
        uint32_t seconds;
        int power;
    } units[] = {{"ms", 1, -3}, {"s", 1, 0}, {"m", 60, 0}, {"h", 3600, 0}, {"d", 86400, 0}, {"", 1, 0}};
    span text = span_trim_spaces(span_of(given));
    size_t unit = 0, size;
    while ((size = strlen(units[unit].name)) > text.size ||
           memcmp(text.data + text.size - size, units[unit].name, size) != 0)
        unit++;
    text.size -= size;
    within->has_unit = size;
    uint8_t *start = bytes_reserve(&within->ordinal, MAX_ORDINAL_BYTES);
    uint8_t *end =
        text.size <= MAX_COMPARED_BYTES
            ? ordinal_put_decimal(span_trim_spaces(text), units[unit].seconds, units[unit].power, start)
            : NULL;
    if (!end || given[strspn(given, " ")] == '-')
        return fail(why, STATUS_USAGE,
                    "--within takes a number that is not negative, and for times a unit of ms, s, m, h or d, "
                    "not '%s'",
                    show(span_of(given)).text);
    bytes_grew(&within->ordinal, (size_t)(end - start));
    return true;
}

static bool take_condition(void *target, const flag_value *value, failure *why)
{
    given_options *given = target;
    job_spec *spec = &given->options->job;
    if (value->index == PICK)
        APPEND(given->pick.values, given->pick.count) = *value;
    for (size_t i = 0; value->index == COMPARE && i < MAX_TABLES; i++)
        spec->inputs[i].values.as_text = true;
    return value->index != WITHIN || read_distance(value->text, &spec->within, why);
}

const flag_group condition_flags = {"Conditions", condition_table, COUNT_OF(condition_table), take_condition};

static bool check_pick(const join_options *join, failure *why)
{
    if (join->pick != PICK_ALL && join->how != JOIN_INNER && join->how != JOIN_LEFT)
        return fail(why, STATUS_USAGE, "--pick %s is for an inner or left join, not --how %s",
                    pick_names[join->pick], join_kind_names[join->how]);
    return join->pick != PICK_CLOSEST || join->comparison_count == 1 ||
           fail(why, STATUS_USAGE,
                "--pick closest needs exactly one comparison in --on, such as 'time>=time', and there %s",
                join->comparison_count ? "are two" : "is none");
}

static bool check_comparisons(const job_spec *spec, const join_options *join, failure *why)
{
    bool is_near = false, has_within = join->comparison_count == 1 && spec->within.ordinal.size;
    for (size_t i = 0; i < join->comparison_count; i++)
        is_near |= join->ops[i] == OP_NEAR;
    if (join->comparison_count && join->how == JOIN_DIFF)
        return fail(why, STATUS_USAGE, "--how diff takes only equalities in --on");
    if (join->comparison_count && (join->unique[SIDE_LEFT] || join->unique[SIDE_RIGHT]))
        return fail(why, STATUS_USAGE,
                    "--validate checks keys, so for a join with comparisons it can only be m:m");
    if (is_near && join->comparison_count > 1)
        return fail(why, STATUS_USAGE, "~ must be its join's only comparison");
    if ((is_near || has_within) && spec->inputs[0].values.as_text)
        return fail(why, STATUS_USAGE, "text has no distance, so %s cannot go with --compare text",
                    is_near ? "~" : "--within");
    return !is_near || has_within || join->pick == PICK_CLOSEST ||
           fail(why, STATUS_USAGE, "~ compares nothing by itself; give --within or --pick closest");
}

bool options_check_conditions(const job_spec *spec, failure *why)
{
    bool takes_within = false;
    for (size_t j = 0; j < spec->join_count; j++) {
        const join_options *join = &spec->joins[j];
        takes_within |= join->comparison_count == 1;
        if (!check_pick(join, why) || !check_comparisons(spec, join, why))
            return spec->join_count > 1 && fail_within(why, "join %zu", j + 1);
    }
    return takes_within || !spec->within.ordinal.size ||
           fail(why, STATUS_USAGE,
                "--within needs a join with exactly one comparison in --on, such as 'time>=time'");
}
