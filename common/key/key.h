/* Keys as they are compared. Equal keys have equal bytes, and memcmp gives --order key.
 *
 * A key of one part is that part. A longer one is its parts, each escaped, with a zero byte between them.
 * A null part is empty. Under --numeric, a part is a number as decimal.h has it, or text after a mark. */
#pragma once

#include "common/base/failure.h"

/* Without --numeric, a number that is compared by value comes after this mark. */
enum { KEY_NUMBER_MARK = 3 };

typedef struct {
    bool ignore_case, normalize, trim, numeric;
    bool match_null;
} key_rules;

/* A table's spellings of null, besides the empty one and \N. */
typedef struct {
    bytes *spellings;
    size_t count;
} null_spellings;

ALWAYS_INLINE bool value_is_null(const null_spellings *nulls, span value)
{
    if (!value.size || (value.size == 2 && memcmp(value.data, "\\N", 2) == 0))
        return true;
    for (size_t i = 0; i < nulls->count; i++)
        if (span_equal(value, bytes_span(&nulls->spellings[i])))
            return true;
    return false;
}

static inline bool key_rules_rewrite(const key_rules *rules)
{
    return rules->ignore_case || rules->normalize || rules->trim || rules->numeric;
}

static inline size_t key_part_bound(size_t value_bytes)
{
    return 3 * value_bytes + 16;
}

/* Makes a part from an unquoted value, which has SLACK_BYTES after it. The result lies inside `value` or
 * starts at `scratch`, which takes key_part_bound() and SLACK_BYTES more. */
span key_part(const key_rules *rules, const null_spellings *nulls, span value, uint8_t *scratch);

/* Writes a part without zero bytes, in at most twice its size, keeping its order. Both ends need
 * SLACK_BYTES. Returns the end. */
uint8_t *key_escape(span part, uint8_t *to);

/* Writes part `index` of a key of `parts` parts, after those before it, in at most twice its size and one
 * byte. */
static inline uint8_t *key_add_part(uint8_t *end, size_t parts, size_t index, span part)
{
    *end = 0;
    return parts == 1 ? copy_with_slack(end, part) : key_escape(part, end + (index != 0));
}

/* Appends a key of `parts` parts as a person would type it, with commas between them. Takes any bytes. */
void key_describe(const key_rules *rules, size_t parts, span key, bytes *to);
shown key_show(const key_rules *rules, size_t parts, span key);

/* Appends the key that `key`, made under `rules`, would be under `looser`, which includes them. */
void key_loosen(const key_rules *rules, const key_rules *looser, size_t parts, span key, bytes *to);
/* Whether a key has a null part. */
bool key_has_null(size_t parts, span key);
