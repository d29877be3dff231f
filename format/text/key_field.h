/* From a field as it stands in a row to a part of a key. */
#pragma once

#include "common/key/key.h"
#include "format/text/row.h"

static inline size_t key_field_bound(size_t field_bytes)
{
    return field_bytes + SLACK_BYTES + key_part_bound(field_bytes);
}

/* The result lies in `raw`, or in `scratch`, which takes key_field_bound(). Both need SLACK_BYTES. */
static inline span key_field_part(const key_rules *rules, const null_spellings *nulls, const dialect *format,
                                  span raw, uint8_t *scratch)
{
    span value = span_trim_spaces(raw);
    if (value.size && value.data[0] == format->quote) {
        field_value field = field_read(format, raw, scratch);
        value = field.quoted ? field.value : value;
    }
    return key_part(rules, nulls, value,
                    value.data == scratch ? scratch + value.size + SLACK_BYTES : scratch);
}
