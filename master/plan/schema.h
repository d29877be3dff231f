/* Which columns each join compares, and which the output has, under what names. */
#pragma once

#include "master/plan/job_spec.h"
#include "master/plan/name_list.h"

typedef struct {
    uint32_t table, column;
} column_ref;

typedef struct {
    const table *source;
    name_list names;
    uint32_t shown; /* the columns from this one on are never in the output unless selected */
    /* By column: it is a left key of a right or full join, so some rows take it from the right. */
    bool *is_merged;
    bool keyed_by_number;
} schema_table;

typedef struct {
    column_ref *keys[2]; /* by side */
    size_t parts;
    bool left_is_merged; /* an earlier join filled a part of the left key from another table */
} schema_join;

/* A column of the result. */
typedef struct {
    column_ref from;
    bool is_renamed;
    uint32_t namesake_table; /* a later table that has a column of this name too, or 0 */
    uint32_t last_renamed;   /* the latest result column that had to give way to this one, or 0 */
} result_column;

typedef struct {
    const job_spec *spec;
    schema_table tables[MAX_TABLES];
    schema_join joins[MAX_TABLES - 1];
    size_t joined_tables;

    /* The result so far, then the right keys that --select names. `names` has an entry for each. */
    result_column *columns;
    name_list names;
    size_t suffix_bytes;

    uint32_t *output; /* places in `columns` */
    size_t output_count;
} schema;

/* Free it after a failure too. */
bool schema_build(const job_spec *spec, table *const *tables, schema *layout, failure *why);
void schema_free(schema *layout);

static inline bool column_ref_equal(column_ref a, column_ref b)
{
    return a.table == b.table && a.column == b.column;
}

static inline bool join_keeps_unmatched(join_kind how, side which)
{
    return how == JOIN_FULL ||
           (which == SIDE_LEFT ? how == JOIN_LEFT || how == JOIN_ANTI : how == JOIN_RIGHT);
}

/* The join by which table `index` enters the chain, and its side there. */
static inline size_t entry_join(size_t index)
{
    return index ? index - 1 : 0;
}

static inline side entry_side(size_t index)
{
    return index ? SIDE_RIGHT : SIDE_LEFT;
}

/* Whether the join's result has columns and positions of its right table. */
static inline bool join_makes_pairs(join_kind how)
{
    return how != JOIN_SEMI && how != JOIN_ANTI;
}

static inline bool schema_keeps_table(const schema *layout, size_t index)
{
    return index == 0 || join_makes_pairs(layout->spec->joins[index - 1].how);
}
