/* Compared values: what kind a text is, and its ordinal. Times count in seconds, and addresses as integers.
 * Text is not null, and has SLACK_BYTES after it. */
#pragma once

#include "common/base/arena.h"
#include "common/key/key.h"
#include "common/key/ordinal.h"
#include "common/key/value_rules.h"

typedef enum {
    KIND_NONE,
    KIND_NUMBER,
    KIND_LOCAL_TIME, /* a date, or a date and time, with no offset and no --time-zone */
    KIND_TIME,
    KIND_TIME_OF_DAY,
    KIND_ADDRESS,
    KIND_TEXT,
    KIND_COUNT
} value_kind;

/* Sets of kinds have a bit for each. */
#define COUNTED_KINDS (1U << KIND_NUMBER | 1U << KIND_ADDRESS)
#define DATED_KINDS (1U << KIND_LOCAL_TIME | 1U << KIND_TIME)

enum { MAX_COMPARED_BYTES = 1000, MAX_ORDINAL_BYTES = MAX_COMPARED_BYTES + 64 };

/* KIND_NONE if it cannot be compared. */
value_kind compared_kind(const value_rules *rules, span text);
const char *compared_kind_name(value_kind kind); /* "a number" */
bool compared_kinds_meet(value_kind a, value_kind b);

/* Writes the ordinal in at most text.size + 64 bytes, and returns its end; NULL if it is not of this kind. */
uint8_t *compared_read(const value_rules *rules, value_kind kind, span text, uint8_t *to);
/* Replaces values by their ordinals, and nulls by no bytes. Stops at one that is not of this kind, which it
 * leaves as it was, and returns how many it did. */
size_t compared_read_all(const value_rules *rules, const null_spellings *nulls, value_kind kind, span *values,
                         size_t count, arena *made);
/* Says why the text is not of this kind, or of any if that is KIND_NONE, and what would read it. */
bool compared_fail(const value_rules *rules, value_kind kind, span text, failure *why);
