#include "format/row_keys.h"

#include "format/value/key_values.h"

size_t key_maker_capacity(key_maker *keys)
{
    group_prepare(&keys->parts, size_max(keys->column_count, 1));
    return keys->parts.capacity;
}

void key_maker_free(key_maker *keys)
{
    group_free(&keys->parts);
}

static span rewrite_part(const key_maker *keys, span value)
{
    size_t bound = key_part_bound(value.size);
    uint8_t *scratch = arena_room(keys->made, bound);
    span part = key_part(keys->rules, keys->nulls, value, scratch);
    if ((uintptr_t)part.data - (uintptr_t)scratch < bound)
        keys->made->next = (uint8_t *)part.data + part.size;
    return part;
}

void key_maker_parts(const key_maker *keys, row_reader *reader, size_t column, size_t count, span *parts)
{
    if (keys->described && keys->described[column].form != KEY_AS_TEXT) {
        key_values_make(keys->described[column].form, keys->rules, keys->nulls, keys->values,
                        reader->vector(reader, column, parts), parts, count, keys->made);
        return;
    }
    reader->values(reader, column, parts);
    bool always = key_rules_rewrite(keys->rules) || keys->nulls->count;
#pragma GCC unroll 4
    for (span *part = parts; part < parts + count; part++)
        if (always || UNLIKELY(part->data[0] == '\\'))
            *part = rewrite_part(keys, *part);
}

static bool fill_long_keys(key_maker *keys, row_reader *reader, group *records, failure *why)
{
    size_t count = records->count, parts = keys->column_count, sizes[GROUP_ROWS] = {0}, longest = 0;
    /* A column may be named again and again, and folding may lengthen it. */
    size_t limit =
        2 * (key_rules_rewrite(keys->rules) ? key_part_bound(keys->row_limit_bytes) : keys->row_limit_bytes);
    memset(records->null, false, count);
    for (size_t part = 0; part < parts; part++) {
        span *values = group_field(&keys->parts, part);
        key_maker_parts(keys, reader, keys->columns[part], count, values);
        for (size_t row = 0; row < count; row++) {
            longest = size_max(longest, sizes[row] += values[row].size);
            records->null[row] |= values[row].size == 0;
        }
        if (longest > limit)
            return row_fail_too_long("a key", keys->row_limit_bytes, "", why);
    }
    span *made = group_field(records, 0);
    for (size_t row = 0; row < count; row++) {
        uint8_t *start = arena_room(keys->made, 2 * sizes[row] + parts), *end = start;
        for (size_t part = 0; part < parts; part++)
            end = key_add_part(end, parts, part, group_field(&keys->parts, part)[row]);
        made[row] = (span){start, (size_t)(end - start)};
        keys->made->next = end;
    }
    return true;
}

ROW_LOOP static void find_empty(const span *keys, size_t count, bool *restrict is_empty)
{
    for (size_t row = 0; row < count; row++)
        is_empty[row] = keys[row].size == 0;
}

bool key_maker_fill(key_maker *keys, row_reader *reader, group *records, failure *why)
{
    span *made = group_field(records, 0);
    if (!keys->column_count) {
        for (size_t row = 0, count = records->count; row < count; row++)
            made[row] = (span){no_bytes, 0};
        memset(records->null, false, records->count);
    } else if (keys->column_count == 1) {
        key_maker_parts(keys, reader, keys->columns[0], records->count, made);
        find_empty(made, records->count, records->null);
    } else if (!fill_long_keys(keys, reader, records, why)) {
        return false;
    }
    if (keys->rules->match_null)
        memset(records->null, false, records->count);
    return true;
}
