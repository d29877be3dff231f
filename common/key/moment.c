#include "common/key/moment.h"

#include "common/base/word.h"

#include <limits.h>
#include <time.h>

enum { DATE_BYTES = 10, MOST_FORMATTED_BYTES = 255 };

/* `form` has '0' where the word must have a digit. Makes byte i the two-digit number that starts there. */
ALWAYS_INLINE bool read_pairs(const uint8_t *text, const char form[8], size_t size, uint8_t pairs[8])
{
    uint64_t wanted = load_u64((const uint8_t *)form), inside = word_inside(size);
    uint64_t digit_places = (word_between(wanted, '0', '0') >> 7) * 0xff;
    uint64_t values = (load_u64(text) ^ wanted) & inside;
    store_u64(pairs, values * 10 + (values >> 8));
    return !(values & ~(digit_places & EACH_BYTE(0x0f))) && !((values + EACH_BYTE(6)) & EACH_BYTE(0x10));
}

ALWAYS_INLINE bool count_days(uint32_t year, uint32_t month, uint32_t day, int64_t *days)
{
    static const uint8_t lengths[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    static const uint16_t since_march[12] = {306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275};
    enum { DAYS_TO_1970 = 719468 + 146097 }; /* from 1 March of the year -400 */
    if (month - 1 > 11 || (UNLIKELY(day - 1 >= lengths[month - 1]) &&
                           !(month == 2 && day == 29 && year % (year % 100 ? 4 : 400) == 0)))
        return false;
    uint32_t years = year + 400 - (month < 3), centuries = years / 100;
    *days =
        (int64_t)(years * 365 + years / 4 - centuries + centuries / 4 + since_march[month - 1] + day - 1) -
        DAYS_TO_1970;
    return true;
}

/* Takes a second's decimals off the text. Any beyond the ninth must be zeros. */
ALWAYS_INLINE bool take_decimals(span *text, uint32_t *nanoseconds)
{
    static const uint32_t scales[10] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    size_t at = 0;
    uint32_t value = 0;
    for (; at < size_min(text->size, 9) && text->data[at] - (unsigned)'0' <= 9; at++)
        value = value * 10 + (text->data[at] - (unsigned)'0');
    *nanoseconds = value * scales[at];
    while (at < text->size && text->data[at] == '0')
        at++;
    *text = span_from(*text, at);
    return at;
}

bool moment_read_offset(span text, int32_t *seconds)
{
    *seconds = 0;
    if ((text.size == 1 && (text.data[0] | 0x20) == 'z') || span_equal(text, span_of("UTC")))
        return true;
    uint8_t pairs[8];
    if ((text.size != 3 && text.size != 5 && text.size != 6) ||
        (text.data[0] != '+' && text.data[0] != '-') ||
        !read_pairs(text.data + 1, text.size == 6 ? "00:00   " : "0000    ", text.size - 1, pairs))
        return false;
    int32_t minutes = text.size == 3 ? 0 : pairs[text.size - 3];
    *seconds = (pairs[0] * 60 + minutes) * (text.data[0] == '-' ? -60 : 60);
    return pairs[0] < 24 && minutes < 60;
}

/* Adds a time of day, and takes it off the text. */
ALWAYS_INLINE bool take_clock(span *text, moment *read)
{
    uint8_t pairs[8];
    size_t size = text->size >= 8 && text->data[5] == ':' ? 8 : 5;
    if (text->size < size || !read_pairs(text->data, "00:00:00", size, pairs))
        return false;
    *text = span_from(*text, size);
    if (size == 8 && text->size && (text->data[0] == '.' || text->data[0] == ',')) {
        *text = span_from(*text, 1);
        if (!take_decimals(text, &read->nanoseconds))
            return false;
    }
    int32_t seconds = (pairs[0] * 60 + pairs[3]) * 60 + pairs[6];
    read->seconds += seconds;
    return pairs[3] < 60 && pairs[6] <= 60 &&
           (pairs[0] < 24 || (seconds == SECONDS_PER_DAY && !read->nanoseconds));
}

bool moment_read_iso(span text, moment *read)
{
    *read = (moment){.has_date = text.size >= DATE_BYTES && text.data[4] == '-'};
    if (!read->has_date)
        return take_clock(&text, read) && !text.size;
    uint8_t pairs[8], day[8];
    int64_t days;
    if (!read_pairs(text.data, "0000-00-", 8, pairs) || !read_pairs(text.data + 8, "00      ", 2, day) ||
        !count_days(pairs[0] * 100U + pairs[2], pairs[5], day[0], &days))
        return false;
    read->seconds = days * SECONDS_PER_DAY;
    if (text.size == DATE_BYTES)
        return true;
    uint8_t gap = text.data[DATE_BYTES];
    text = span_from(text, DATE_BYTES + 1);
    if (((gap | 0x20) != 't' && gap != ' ') || !take_clock(&text, read))
        return false;
    if (!text.size)
        return true;
    int32_t offset = 0;
    read->has_offset = (text.size == 1 && text.data[0] == 'Z') ||
                       moment_read_offset(span_from(text, text.data[0] == ' '), &offset);
    read->seconds -= offset;
    return read->has_offset;
}

/* The C library has no %f, so that and its digits are cut out of both strings. */
static bool cut_decimals(char *text, char *format, uint32_t *nanoseconds)
{
    char *mark = format;
    while ((mark = strchr(mark, '%')) && mark[1] && mark[1] != 'f')
        mark += 2;
    if (!mark || !mark[1])
        return true;
    *mark = 0;
    char *digits = strptime(text, format, &(struct tm){0});
    if (!digits)
        return false;
    span rest = span_of(digits);
    if (!take_decimals(&rest, nanoseconds))
        return false;
    memmove(digits, rest.data, rest.size + 1);
    memmove(mark, mark + 2, strlen(mark + 2) + 1);
    return true;
}

bool moment_read_as(span text, const char *format, moment *read)
{
    char value[MOST_FORMATTED_BYTES + 1], form[MOST_FORMATTED_BYTES + 1];
    size_t format_size = strlen(format);
    if (text.size > MOST_FORMATTED_BYTES || format_size > MOST_FORMATTED_BYTES)
        return false;
    *(char *)mempcpy(value, text.data, text.size) = 0;
    memcpy(form, format, format_size + 1);
    *read = (moment){0};
    /* 1972 is a leap year, and strptime() reads the fields that it does not set. */
    enum { NO_YEAR = 72 - 2000 };
    struct tm parts = {.tm_year = NO_YEAR, .tm_gmtoff = LONG_MIN};
    const char *end = strlen(value) == text.size && cut_decimals(value, form, &read->nanoseconds)
                          ? strptime(value, form, &parts)
                          : NULL;
    if (!end || *end)
        return false;
    read->has_date = parts.tm_year != NO_YEAR || parts.tm_mday;
    read->has_offset = parts.tm_gmtoff != LONG_MIN;
    int64_t days = 0;
    uint32_t year = parts.tm_year == NO_YEAR ? 1972 : (uint32_t)(parts.tm_year + 1900);
    if (read->has_date &&
        !count_days(year, (uint32_t)parts.tm_mon + 1, parts.tm_mday ? (uint32_t)parts.tm_mday : 1, &days))
        return false;
    read->seconds = days * SECONDS_PER_DAY + ((int64_t)parts.tm_hour * 60 + parts.tm_min) * 60 +
                    parts.tm_sec - (read->has_offset ? parts.tm_gmtoff : 0);
    return read->has_date || !read->has_offset;
}
