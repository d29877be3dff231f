/* What a join asks of a pair of rows besides equal keys, and which of its matches a left row takes. */
#pragma once

#include "common/base/sample.h"

enum { MAX_COMPARISONS = 2, MAX_VALUE_RANGES = 256 };

/* Each is LEFT OP RIGHT. */
typedef enum { OP_LESS, OP_LESS_OR_EQUAL, OP_GREATER, OP_GREATER_OR_EQUAL, OP_NEAR } comparison_op;
extern const char *const comparison_op_names[];

typedef enum { PICK_ALL, PICK_FIRST, PICK_LAST, PICK_CLOSEST } pick_rule;

typedef struct {
    comparison_op op;
    uint32_t fields[2]; /* by side; they hold ordinals */
} comparison;

typedef struct {
    comparison comparisons[MAX_COMPARISONS];
    uint32_t count;
    bool is_interval[2]; /* by side: its two values are the ends of one, so that one of them may be null */
    bytes within;        /* an ordinal, or empty */
    pick_rule pick;
    uint32_t position_field; /* of the right's records, for a pick */
    sample range_values;     /* with no key: some of the build side's first values, to choose partitions by */
} conditions;

static inline bool conditions_exist(const conditions *asked)
{
    return asked->count || asked->pick != PICK_ALL;
}

/* Whether it takes the first or last row of those that pass comparisons. */
static inline bool conditions_pick_by_place(const conditions *asked)
{
    return asked->count && (asked->pick == PICK_FIRST || asked->pick == PICK_LAST);
}

/* The memory that their index takes for one record, beyond what a hash table does. */
size_t conditions_record_cost(const conditions *asked);
/* `fields` is the width of each side's records. */
bool conditions_are_sound(const conditions *asked, const size_t fields[2]);
void conditions_free(conditions *asked);
