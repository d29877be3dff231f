/* Which columns each join compares, and which the output has, under what names. */
#pragma once

#include "master/plan/columns/name_pairs.h"
#include "master/plan/job_spec.h"

typedef struct {
    uint32_t table, column;
} column_ref;

/* The columns that a job makes up belong to a table of their own, which has no rows and no header. */
enum { MADE_TABLE = MAX_TABLES };
enum { MADE_DIFF, MADE_CHANGED, MADE_INDICATOR };

#define UNLISTED UINT32_MAX

typedef struct {
    uint32_t place;  /* in the result, or UNLISTED */
    bool is_key;     /* of the join by which its table enters */
    bool is_merged;  /* some rows take it from the right: it is a key of a right or full join, or --merge */
    bool starts_run; /* it is never copied as one with the column before it */
    bool is_dropped;
} schema_column;

typedef struct {
    const table *source;
    name_list names;
    name_list affixed; /* with --prefix and --suffix; empty without them */
    schema_column *columns;
    uint32_t shown; /* the columns from this one on are never in the output unless selected */
    bool keyed_by_number;
} schema_table;

typedef struct {
    column_ref *keys[2]; /* by side: the key's parts, and then the compared columns */
    size_t parts, comparisons;
    bool left_is_merged;   /* an earlier join filled a part of the left key from another table */
    uint32_t *merged_with; /* --merge: by place in the left side, a right column or NO_PARTNER; else NULL */
    uint32_t left_places;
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
    schema_table tables[MAX_TABLES + 1];
    schema_join joins[MAX_TABLES - 1];
    size_t joined_tables;
    uint32_t
        *diff_partners; /* by column of table 0: its namesake in table 1, or NO_PARTNER; NULL but in a diff */

    /* The result so far, then what --select adds or renames. `names` has an entry for each. */
    result_column *columns;
    name_list names;
    size_t suffix_bytes;

    uint32_t *output; /* places in `columns` */
    size_t output_count;
} schema;

/* Free it after a failure too. */
bool schema_build(const job_spec *spec, table *const *tables, schema *layout, failure *why);
void schema_free(schema *layout);
/* Both add a column to the result. The first puts _N after its name until that is free. */
bool schema_add_column(schema *layout, column_ref from, failure *why);
void schema_add_renamed(schema *layout, column_ref from, span name);
/* Whether --merge gives a left column of a join a partner. */
bool schema_find_merged(const schema *layout, size_t join, column_ref left, column_ref *right);

static inline schema_column *schema_column_at(const schema *layout, column_ref column)
{
    return &layout->tables[column.table].columns[column.column];
}

static inline bool schema_shows(const schema_table *entry, uint32_t column)
{
    return column < entry->shown && !table_hides(entry->source, column);
}

static inline span schema_own_name(const schema *layout, column_ref column)
{
    return bytes_span(&layout->tables[column.table].names.names[column.column]);
}

/* A table's names as the output has them, unless they are taken. */
static inline const name_list *schema_output_names(const schema_table *entry)
{
    return entry->affixed.count ? &entry->affixed : &entry->names;
}

static inline bool column_ref_equal(column_ref a, column_ref b)
{
    return a.table == b.table && a.column == b.column;
}

static inline bool join_keeps_unmatched(join_kind how, side which)
{
    return how == JOIN_FULL || how == JOIN_DIFF ||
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
