/* The options that say how one table's values are read. */
#pragma once

#include "common/base/failure.h"
#include "common/key/moment.h"

/* Zeroed, it has no options. */
typedef struct {
    bool as_text; /* --compare text */
    bool has_zone;
    int32_t zone_seconds; /* --time-zone, east of UTC */
    bytes time_format;    /* empty if there is none */
} value_rules;

/* Both take an option's value, and fail with STATUS_USAGE. */
bool value_rules_set_zone(value_rules *rules, const char *text, failure *why);
bool value_rules_set_format(value_rules *rules, const char *text, failure *why);
value_rules value_rules_copy(const value_rules *rules);
void value_rules_free(value_rules *rules);
/* By --time-format, or as ISO 8601. --time-zone is left to the caller. */
bool value_rules_read_time(const value_rules *rules, span text, moment *read);
/* Whether the format is %s, so that a number is a time. */
bool value_rules_count_seconds(const value_rules *rules);
