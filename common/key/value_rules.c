#include "common/key/value_rules.h"

bool value_rules_set_zone(value_rules *rules, const char *text, failure *why)
{
    bytes padded = bytes_copy(span_of(text));
    rules->has_zone = moment_read_offset(bytes_span(&padded), &rules->zone_seconds);
    bytes_free(&padded);
    return rules->has_zone ||
           fail(why, STATUS_USAGE, "--time-zone takes UTC or an offset such as +01:00, not '%s'",
                show(span_of(text)).text);
}

bool value_rules_set_format(value_rules *rules, const char *text, failure *why)
{
    if (!strchr(text, '%'))
        return fail(why, STATUS_USAGE, "--time-format takes a format such as %%d/%%m/%%Y, not '%s'",
                    show(span_of(text)).text);
    /* strptime() would ignore a zone's name, and take seconds to the zone of whichever machine reads them. */
    for (const char *mark = text; (mark = strchr(mark, '%')) && mark[1]; mark += 2)
        if (mark[1] == 'Z' || (mark[1] == 's' && strcmp(text, "%s") != 0))
            return fail(why, STATUS_USAGE, "--time-format: %s",
                        mark[1] == 'Z'
                            ? "%Z cannot be read; write the zone's name in its place, and give its "
                              "offset with --time-zone"
                            : "%s must be the whole format");
    bytes_free(&rules->time_format);
    rules->time_format = bytes_copy(span_of(text));
    return true;
}

value_rules value_rules_copy(const value_rules *rules)
{
    value_rules copy = *rules;
    copy.time_format = rules->time_format.size ? bytes_copy(bytes_span(&rules->time_format)) : (bytes){0};
    return copy;
}

void value_rules_free(value_rules *rules)
{
    bytes_free(&rules->time_format);
}

bool value_rules_count_seconds(const value_rules *rules)
{
    return span_equal(bytes_span(&rules->time_format), span_of("%s"));
}

bool value_rules_read_time(const value_rules *rules, span text, moment *read)
{
    const char *format = (const char *)rules->time_format.data;
    if (!rules->time_format.size)
        return moment_read_iso(text, read);
    /* A table may have columns in ISO's form too, unless the format could be taken for that. */
    return moment_read_as(text, format, read) ||
           (value_rules_count_seconds(rules) && moment_read_as(text, "%s.%f", read)) ||
           (!strstr(format, "%Y-%d") && moment_read_iso(text, read));
}
