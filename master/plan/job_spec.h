/* What a job is to do, in its user's terms. C strings are borrowed. */
#pragma once

#include "master/input/table.h"
#include "master/values/kinds.h"
#include "proto/plan/job.h"

typedef enum {
    JOIN_INNER,
    JOIN_LEFT,
    JOIN_RIGHT,
    JOIN_FULL,
    JOIN_SEMI,
    JOIN_ANTI,
    JOIN_CROSS,
    JOIN_DIFF,
    JOIN_KIND_COUNT
} join_kind;
typedef enum { ORDER_ANY, ORDER_KEY, ORDER_INPUT } row_order;

/* Columns as the user wrote them, less the quotes. */
typedef struct {
    bytes *names;
    size_t count;
} column_list;

/* An entry of --select. Whether NEW=OLD is one name or two is known only from the tables. */
typedef struct {
    bytes whole;
    bytes new_name, old_name; /* empty unless it can be read that way */
} selected_column;

/* An entry of --types. */
typedef struct {
    bytes name;
    column_type type;
} typed_column;

/* One --where. */
typedef struct {
    const char *text;
    size_t scope; /* the N of --for, or 0 for each table that has the column */
    bytes column, value;
    uint8_t passing; /* as in value_test */
} filter_option;

/* --prefix and --suffix; either may be NULL. */
typedef struct {
    const char *prefix, *suffix;
} name_affixes;

typedef struct {
    join_kind how;
    column_list on[2]; /* by side, of one length; empty for a cross join and for tagged lines */
    bool unique[2];    /* --validate, by side */
    /* The last of `on` are compared, and the others are the key. */
    comparison_op ops[MAX_COMPARISONS];
    uint32_t comparison_count;
    pick_rule pick;
} join_options;

typedef struct {
    const char *path;   /* NULL for standard output */
    bool has_separator; /* from --out-delimiter, --out-format or the path's extension */
    uint8_t separator;
    compression packing; /* from --compress or the extension */
    bool bare, crlf, bom, no_header;
    selected_column *select; /* none for all columns */
    size_t select_count;
    column_list drop;
    const char *indicator; /* or NULL */
    bool merges;
    side preferred;   /* by --merge */
    const char *fill; /* never NULL */
    row_order order;
    bool has_format; /* else it follows the first table */
    format_kind format;
    typed_column *types;
    size_t type_count;
} output_options;

typedef struct {
    /* Table i is paths[i]. Tagged lines are two tables that both come from all the paths and inputs[0]. */
    const char **paths;
    size_t path_count;
    bool tagged;
    input_options inputs[MAX_TABLES];
    name_affixes affixes[MAX_TABLES];
    filter_option *filters;
    size_t filter_count;
    size_t table_count;

    join_options joins[MAX_TABLES - 1];
    size_t join_count;
    bool has_how, has_on_for_each;
    key_rules keys;
    distance within;

    output_options output;
    const char *unmatched[2]; /* by side; these four are NULL unless given, and "-" is standard output */
    const char *rejects, *report;
} job_spec;

void selected_columns_free(selected_column *columns, size_t count);
void job_spec_free(job_spec *spec);

/* All that a job may write: its streams, then the report. */
enum { OUTPUT_REPORT = STREAM_COUNT, OUTPUT_COUNT };

extern const char *const output_names[OUTPUT_COUNT]; /* for messages */
extern const char *const join_kind_names[];          /* as --how has them, and then "outer" */

/* "-" is standard output, and NULL an output that is not wanted. */
const char *job_spec_output(const job_spec *spec, size_t output);
