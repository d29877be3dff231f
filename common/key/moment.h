/* Reads dates and times, in the Gregorian calendar and with no leap seconds. Text needs SLACK_BYTES. */
#pragma once

#include "common/base/bytes.h"

enum { SECONDS_PER_DAY = 86400 };

typedef struct {
    int64_t seconds; /* since 1970, in UTC if it has an offset; or since midnight */
    uint32_t nanoseconds;
    bool has_date, has_offset;
} moment;

/* An ISO 8601 date, date and time, or time of day. */
bool moment_read_iso(span text, moment *read);
/* By a format of strptime(), with %f for a second's decimals. */
bool moment_read_as(span text, const char *format, moment *read);
/* Z, UTC, +HH, +HHMM or +HH:MM, as seconds east. */
bool moment_read_offset(span text, int32_t *seconds);
