/* The command line of mtjoin-master, checked and with its defaults filled in. Paths and other C strings are
 * borrowed from the arguments and the environment. */
#pragma once

#include "master/input/table.h"
#include "proto/job.h"
#include "worker/options.h"

typedef enum { JOIN_INNER, JOIN_LEFT, JOIN_RIGHT, JOIN_FULL, JOIN_SEMI, JOIN_ANTI, JOIN_CROSS } join_kind;
typedef enum { ORDER_ANY, ORDER_KEY, ORDER_INPUT } row_order;
typedef enum { PLAN_AUTO, PLAN_REPARTITION, PLAN_BROADCAST } plan_preference;

/* Columns as the user wrote them, less the quotes. */
typedef struct {
    bytes *names;
    size_t count;
} column_list;

typedef struct {
    join_kind how;
    column_list on[2]; /* by side, of one length; empty for a cross join and for tagged lines */
    bool unique[2];    /* --validate, by side */
} join_options;

typedef struct {
    const char *path;   /* NULL for standard output */
    bool has_separator; /* from --out-delimiter or the path's extension */
    uint8_t separator;
    compression packing; /* from the extension */
    bool bare, crlf;
    column_list select; /* empty for all columns */
    const char *fill;   /* never NULL */
    row_order order;
} output_options;

typedef struct {
    const char *workers; /* for address_list_workers(); NULL for the embedded worker */
    uint64_t timeout_ms;
    uint32_t min_workers;
    bool shared_storage;
    bool status; /* there is then no table and no join */
} cluster_options;

typedef struct {
    shared_options shared;

    /* Table i is paths[i]. Tagged lines are two tables that both come from all the paths and inputs[0]. */
    const char **paths;
    size_t path_count;
    bool tagged;
    input_options inputs[MAX_TABLES];
    size_t table_count;

    join_options joins[MAX_TABLES - 1];
    size_t join_count;
    bool has_how;
    key_rules keys;

    output_options output;
    const char *unmatched[2]; /* by side; these four are NULL unless given, and "-" is standard output */
    const char *rejects, *report;
    bool verbose, quiet;

    plan_preference plan;
    size_t chunk_bytes; /* 0 unless given */
    cluster_options cluster;
} master_options;

/* All that a job may write: its streams, then the report. */
enum { OUTPUT_REPORT = STREAM_COUNT, OUTPUT_COUNT };

extern const char *const output_names[OUTPUT_COUNT]; /* for messages */
extern const flag_program master_program;
extern const char *const join_kind_names[]; /* as --how has them */

/* Free the options after a failure too. */
bool master_options_parse(int argc, char *const *argv, master_options *options, failure *why);
void master_options_free(master_options *options);
/* "-" is standard output, and NULL an output that is not wanted. */
const char *master_options_output(const master_options *options, size_t output);
