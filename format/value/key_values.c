#include "format/value/key_values.h"

#include "common/base/group.h"
#include "common/key/decimal.h"
#include "format/value/digits.h"
#include "format/value/parse.h"
#include "format/value/spelling.h"

enum { PACKED_INTEGER_BYTES = 16 };

/* Under --numeric, text is what has a mark. */
ALWAYS_INLINE uint8_t *put_mark(const key_rules *rules, uint8_t *to)
{
    *to = KEY_NUMBER_MARK;
    return to + !rules->numeric;
}

ROW_LOOP static void pack_integers(const key_rules *rules, span *values, size_t count, arena *made)
{
    uint8_t *to = arena_room(made, count * PACKED_INTEGER_BYTES), text[SPELLING_BYTES + SLACK_BYTES] = {0};
    /* In one loop, each number's long chain of steps would hold up the next. */
    uint64_t digits[GROUP_ROWS];
    for (size_t i = 0; i < count; i++)
        digits[i] = digits_spread(values[i].data ? (uint32_t)load_u64(values[i].data) : 0);
    for (span *value = values; value < values + count; value++) {
        uint8_t *start = to;
        int64_t number = value->data ? value_signed(*value) : 0;
        if (LIKELY(number > 0 && number < EIGHT_DIGITS))
            to = decimal_pack_digits(digits[value - values], put_mark(rules, to));
        else if (value->data)
            to = decimal_pack((span){text, (size_t)(digits_put_signed(number, text) - text)},
                              put_mark(rules, to));
        *value = (span){start, (size_t)(to - start)};
    }
    made->next = to;
}

/* Room for a text's part, however it is made. */
static size_t part_room(span text)
{
    return key_part_bound(text.size) + MAX_EXPONENT + SPELLING_BYTES + SLACK_BYTES;
}

static uint8_t *put_number(const key_rules *rules, span text, uint8_t *to)
{
    uint8_t *packed = put_mark(rules, to), *end = decimal_pack(text, packed), *plain = to + part_room(text);
    if (!end && (end = number_expand(text, plain)))
        end = decimal_pack((span){plain, (size_t)(end - plain)}, packed);
    return end;
}

/* A date is its midnight, and a time with no offset is in --time-zone, or else UTC. */
static uint8_t *put_time(const key_rules *rules, const value_rules *times, span text, uint8_t *to)
{
    moment found;
    if (!value_rules_read_time(times, text, &found))
        return NULL;
    if (found.has_date && !found.has_offset)
        found.seconds -= times->zone_seconds;
    *to = DECIMAL_TEXT_MARK;
    to += rules->numeric;
    if (!found.has_date)
        return spell_clock((uint64_t)(found.seconds + 2L * SECONDS_PER_DAY) % SECONDS_PER_DAY,
                           found.nanoseconds, to);
    if (!found.nanoseconds && found.seconds % SECONDS_PER_DAY == 0)
        return spell_date(found.seconds / SECONDS_PER_DAY, to);
    return spell_moment(found.seconds, found.nanoseconds, to);
}

void key_values_make(key_form form, const key_rules *rules, const null_spellings *nulls,
                     const value_rules *times, const column_type *type, span *values, size_t count,
                     arena *made)
{
    if (form == KEY_AS_NUMBER && type->kind == TYPE_INT && !nulls->count) {
        pack_integers(rules, values, count, made);
        return;
    }
    values_as_text(type, values, count, made);
    const key_rules trimming = {.trim = rules->trim};
    for (span *value = values; value < values + count; value++) {
        span text = span_trim_spaces(*value);
        uint8_t *to = arena_room(made, 2 * part_room(text));
        if (rules->trim || nulls->count || text.data[0] == '\\')
            text = key_part(&trimming, nulls, text, to);
        if (!text.size) {
            *value = text;
            continue;
        }
        uint8_t *end = form == KEY_AS_NUMBER ? put_number(rules, text, to) : put_time(rules, times, text, to);
        if (UNLIKELY(!end)) {
            /* A second mark keeps text that starts with one from passing for a number. */
            span part = key_part(rules, nulls, text, to + part_room(text));
            *to = KEY_NUMBER_MARK;
            end = mempcpy(to + (part.size && part.data[0] == KEY_NUMBER_MARK), part.data, part.size);
        }
        *value = (span){to, (size_t)(end - to)};
        made->next = end;
    }
}
