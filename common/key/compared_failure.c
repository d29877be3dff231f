/* Why a compared value cannot be read, and what would read it. */
#include "common/key/compared.h"

#include <ctype.h>
#include <strings.h>

/* Appends the usual formats that read the text, and returns how many. */
static size_t list_formats(span text, bytes *to)
{
    static const char *const dates[] = {
        "%d/%m/%y", "%m/%d/%y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d",  "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y",
        "%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%b %d, %Y", "%d/%b/%Y", "%Y-%m",    ""};
    static const char *const clocks[] = {"",          " %H:%M",       " %H:%M:%S",   " %H:%M:%S.%f",
                                         " %I:%M %p", " %I:%M:%S %p", ":%H:%M:%S %z"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(dates) * COUNT_OF(clocks) && count < 2; i++) {
        const char *date = dates[i / COUNT_OF(clocks)], *clock = clocks[i % COUNT_OF(clocks)];
        bytes format = {0};
        bytes_printf(&format, "%s%s", date, clock + (!*date && *clock));
        moment read;
        const int64_t year_1000 = -30610224000; /* %Y takes two digits too */
        if (moment_read_as(text, (const char *)format.data, &read) && read.seconds > year_1000)
            bytes_printf(to, "%s--time-format '%s'", count++ ? " or " : "", (const char *)format.data);
        bytes_free(&format);
    }
    return count;
}

static bool is_infinity(span text)
{
    text = span_from(text, text.size && (text.data[0] == '-' || text.data[0] == '+'));
    return (text.size == strlen("inf") || text.size == strlen("infinity")) &&
           strncasecmp((const char *)text.data, "infinity", text.size) == 0;
}

/* As 1,5 and 1,000.5 are. */
static bool is_number_with_comma(span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr("0123456789+-.,", text.data[i]))
            return false;
    return text.size > 1 && memchr(text.data, ',', text.size);
}

static void advise(const value_rules *rules, value_kind kind, span text, bytes *to)
{
    bool has_digit = false;
    for (size_t i = 0; i < text.size; i++)
        has_digit |= isdigit(text.data[i]) != 0;
    /* These are values, so to set them aside, or to compare their bytes, would give wrong rows. */
    if (is_infinity(text))
        bytes_printf(to, "if it is an interval's open end, use --null %s", show(text).text);
    else if (is_number_with_comma(text))
        bytes_printf(to, "a number has no comma, so rewrite the column first");
    else if (list_formats(text, to))
        bytes_printf(to, " reads such times");
    else if (has_digit && rules->time_format.size)
        bytes_printf(to, "it does not fit --time-format '%s'", show(bytes_span(&rules->time_format)).text);
    else if (kind == KIND_NONE)
        bytes_printf(to, "%s--compare text compares bytes",
                     has_digit ? "--time-format reads other forms of time, and "
                               : "--null names a word for no value, and ");
    else if (has_digit && kind != KIND_NUMBER && kind != KIND_ADDRESS)
        bytes_printf(to, "--time-format reads other forms of time");
    else
        bytes_printf(to, has_digit ? "--rejects sets such rows aside"
                                   : "--null names a word for no value, and --rejects sets such rows aside");
}

bool compared_fail(const value_rules *rules, value_kind kind, span text, failure *why)
{
    if (text.size > MAX_COMPARED_BYTES)
        return fail(why, STATUS_INPUT, "'%s' is over the limit of %d bytes for a compared value",
                    show(text).text, MAX_COMPARED_BYTES);
    value_kind found = compared_kind(rules, text);
    if (found != KIND_NONE)
        return fail(why, STATUS_INPUT, "'%s' is %s, not %s; %s", show(text).text, compared_kind_name(found),
                    compared_kind_name(kind),
                    (1U << kind | 1U << found) == DATED_KINDS
                        ? "--time-zone gives the offset of times that have none"
                        : "--rejects sets such rows aside");
    bytes advice = {0};
    advise(rules, kind, text, &advice);
    bool is_time = kind == KIND_TIME || kind == KIND_LOCAL_TIME;
    fail(why, STATUS_INPUT, "'%s' is not %s; %s", show(text).text,
         is_time ? "a time" : compared_kind_name(kind), (const char *)advice.data);
    bytes_free(&advice);
    return false;
}
