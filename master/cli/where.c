#include "master/cli/where.h"

#include "master/cli/column_list.h"

#include <ctype.h>

static const struct {
    const char *text;
    uint8_t passing;
} operators[] = {
    {"<=", TEST_BELOW | TEST_EQUAL},
    {">=", TEST_ABOVE | TEST_EQUAL},
    {"!=", TEST_BELOW | TEST_ABOVE},
    {"<>", TEST_BELOW | TEST_ABOVE},
    {"==", TEST_EQUAL},
    {"=", TEST_EQUAL},
    {"<", TEST_BELOW},
    {">", TEST_ABOVE},
};

static bool read_operator(const char **at, uint8_t *passing, failure *why)
{
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        size_t size = strlen(operators[i].text);
        if (strncmp(*at, operators[i].text, size) != 0)
            continue;
        *at += size;
        *passing = operators[i].passing;
        const char *next = *at;
        bool is_reversed = *passing == TEST_EQUAL && (*next == '<' || *next == '>') &&
                           (isdigit((uint8_t)next[1]) || next[1] == ' ' || next[1] == '-');
        return !is_reversed ||
               fail(why, STATUS_USAGE, "write %c=, or put a value that starts with %c in double quotes",
                    *next, *next);
    }
    return fail(why, STATUS_USAGE,
                "a test is COLUMN OP VALUE, with =, !=, <, <=, > or >=; put it in quotes, or the shell takes "
                "< and >");
}

/* Quotes of either sort go round a value, as in SQL, and are doubled inside it. */
static bool read_value(span text, bytes *value, failure *why)
{
    uint8_t quote = text.size ? text.data[0] : 0;
    *value = bytes_copy(span_of(""));
    if ((quote != '"' && quote != '\'') || text.size < 2 || text.data[text.size - 1] != quote) {
        bytes_append(value, text);
        return true;
    }
    for (size_t i = 1; i < text.size - 1; i++) {
        if (text.data[i] == quote && (text.data[++i] != quote || i == text.size - 1))
            return fail(why, STATUS_USAGE, "text follows a closing quote; give --where once for each test");
        bytes_append(value, (span){text.data + i, 1});
    }
    return true;
}

/* Taken as a value, the rest of `state=open and qty>9` would match nothing, and say nothing of it. */
static bool check_is_one_test(const char *value, failure *why)
{
    static const char *const joiners[] = {" and ", " or ", "&&", "||", ","};
    for (size_t i = 0; *value != '"' && i < COUNT_OF(joiners); i++) {
        const char *found = strcasestr(value, joiners[i]);
        if (found && strpbrk(found, "=<>") && (*value != '\'' || value[strlen(value) - 1] != '\''))
            return fail(
                why, STATUS_USAGE,
                "this looks like several tests; give --where once for each that a row must pass, or put "
                "the value in double quotes");
    }
    return true;
}

static bool read_test(const char *at, filter_option *filter, failure *why)
{
    bool is_quoted = at[strspn(at, " ")] == '"';
    bytes name = {0};
    bool ok = column_list_read_name(&at, "=!<>", &name, why);
    filter->column = bytes_copy(is_quoted ? bytes_span(&name) : span_trim_spaces(bytes_span(&name)));
    bytes_free(&name);
    return ok && read_operator(&at, &filter->passing, why) && check_is_one_test(at + strspn(at, " "), why) &&
           read_value(span_trim_spaces(span_of(at)), &filter->value, why);
}

bool where_parse(const char *text, filter_option *filter, failure *why)
{
    filter->text = text;
    return read_test(text, filter, why) || fail_within(why, "--where '%s'", show(span_of(text)).text);
}
