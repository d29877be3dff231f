/* A job: all that a worker must know to do its part of a join. The planner makes it, and it never changes.
 *
 * A record is a list of fields. Field 0 is its key, and the others are slots: bytes that a later stage needs,
 * made once by the mapper. A join makes its result by copying fields, and never parses them. */
#pragma once

#include "common/key/value_test.h"
#include "format/layout.h"
#include "proto/plan/conditions.h"
#include "proto/plan/diff_plan.h"
#include "storage/codec/compress.h"

enum { MAX_TABLES = 64, MAX_PARTITIONS = 4096, POSITION_BYTES = 8 };

#define PART_BYTES (256 * MIB) /* a folder of output starts a new part at about this size */

typedef enum { SIDE_LEFT, SIDE_RIGHT } side;

static inline side side_other(side one)
{
    return one == SIDE_LEFT ? SIDE_RIGHT : SIDE_LEFT;
}

typedef enum {
    SLOT_TEXT,             /* `count` neighbouring columns from `column` on, as the output has them */
    SLOT_KEY_PART,         /* `column` as a part of a later join's key */
    SLOT_POSITION,         /* the row's place in its table, which memcmp orders, and is never all 0xff */
    SLOT_ROW,              /* every column, in the table's own dialect */
    SLOT_TEXT_UNLESS_NULL, /* as SLOT_TEXT of one column, but empty where the value is null */
    SLOT_TEXT_UNLESS_KEY,  /* the same, but empty where it has the very bytes of the key */
    SLOT_FIELDS,           /* `count` columns from `column` on, in diff_dialect() */
    SLOT_ORDINAL,          /* `column` as a compared value */
    SLOT_KIND_COUNT
} slot_kind;

typedef struct {
    slot_kind kind;
    uint32_t column, count;
    uint32_t output; /* as in column_run */
    /* For an ordinal: a bit for each value_kind that it may have, and its comparison among all the joins'
     * places for one. */
    uint32_t kinds, comparison;
} slot_plan;

static inline column_run slot_run(const slot_plan *slot)
{
    return (column_run){slot->column, slot->count, slot->output};
}

typedef struct {
    bytes name; /* for messages, and not escaped; "table A" or "table B" for tagged lines */
    table_format format;
    null_spellings nulls;
    uint32_t *key_columns; /* of the join that the table enters; none for a cross join */
    size_t key_count;
    slot_plan *slots; /* slot i is field i + 1 */
    size_t slot_count;
    value_rules values;
    value_test *tests; /* --where */
    size_t test_count;
} table_plan;

typedef enum {
    PIECE_LITERAL,
    PIECE_COPY,
    /* Only in field 0. It is escaped unless it is the only piece, and if empty makes a join's key null. */
    PIECE_KEY_PART,
    PIECE_CHANGED, /* in a diff's pair: the names of the columns that differ */
} piece_kind;

/* As the `field` of a PIECE_KEY_PART: a null part, since its side is missing from this shape. */
#define NULL_FIELD UINT32_MAX

typedef struct {
    piece_kind kind;
    side from; /* with `field`, what the two copying kinds copy */
    uint32_t field;
    bytes literal;
    bool has_fallback; /* where `field` is empty, field `fallback` of `fallback_from` is copied */
    side fallback_from;
    uint32_t fallback;
} piece;

typedef struct {
    piece *pieces;
    size_t piece_count;
} field_plan;

/* How to make a join's result from a left record, a right one, or both. A join that is not the last makes the
 * next one's left record. The last makes two fields: the key to sort by, with no pieces if there is no order,
 * and the output row, line end included. A result that this kind of join does not give has no fields. */
typedef struct {
    field_plan *fields;
    size_t field_count;
} shape;

typedef struct {
    size_t key_parts; /* 0 for a cross join, or for comparisons alone */
    conditions conditions;
    shape pair;                  /* each left record with each right one of its key */
    shape matched[2];            /* by side: each record that has a match, once */
    shape unmatched[2];          /* by side: each record that has none, null keys included */
    bool unique[2];              /* --validate */
    uint32_t unmatched_field[2]; /* the SLOT_ROW field that goes to that side's unmatched file, or 0 */
    side build;                  /* the side that is loaded first; always the right after the first join */
    uint32_t partitions;         /* a power of two */
    uint32_t watched_words;      /* a bit for each of null_words that may stand for no value in its key */
} join_plan;

static inline bool join_is_cross(const join_plan *join)
{
    return !join->key_parts && !join->conditions.count;
}

/* Whether its partitions are ranges of a compared value, and not of hashes. */
static inline bool join_has_ranges(const join_plan *join)
{
    return !join->key_parts && join->conditions.count;
}

typedef struct {
    output_format format;
    bool ordered;
    compression packing;
    bytes header; /* with its line end; empty if there is none */
} output_plan;

/* The codec of its files as a whole, and so of their header. Parquet is compressed inside. */
static inline compression output_file_packing(const output_plan *output)
{
    return output->format.kind == FORMAT_PARQUET ? COMPRESSION_NONE : output->packing;
}

/* Everything that a unit can write. */
typedef enum {
    STREAM_ROWS,
    STREAM_UNMATCHED_LEFT,
    STREAM_UNMATCHED_RIGHT,
    STREAM_REJECTS,
    STREAM_COUNT
} stream;

typedef struct {
    key_rules keys;
    table_plan *tables; /* table 0 is the left of join 0, and table j + 1 the right of join j */
    size_t table_count;
    join_plan *joins;
    size_t join_count;
    output_plan output;
    diff_plan diff;
    bool keep_rejects;
    bool sample_keys; /* for warnings and the summary */

    /* Settled once the workers are known. */
    uint64_t seed;
    uint32_t row_limit_bytes;
    uint32_t frame_bytes;  /* of output */
    uint32_t window_bytes; /* of output that a worker may send ahead */
    bytes parts_folder;    /* where workers write the output themselves, if they do */
    bool fetches_objects;  /* workers may, so their grants keep room for it */
} job;

/* The number of fields in the records of one side of a join. */
size_t job_record_fields(const job *plan, size_t join, side which);
/* Whether every index and count in a job from the network is in range. */
bool job_is_sound(const job *plan);
void job_free(job *plan); /* what it points to, all of which is from allocate() or APPEND() */
