/* The master's options other than those for input, and its help. */
#include "master/cli/flags.h"

#include "master/cli/column_list.h"
#include "master/cli/output_format.h"
#include "master/cli/types.h"
#include "proto/wire/address.h"

enum { ON, HOW, IGNORE_CASE, TRIM, NUMERIC, NORMALIZE, MATCH_NULL };

static const flag join_table[] = {
    [ON] = {"on", "COLUMNS", "id, customer=id, year,month, 2=1 or 'id,day>=from'", .kind = FLAG_TEXT,
            .repeats = true},
    [HOW] = {"how", "KIND", "inner, left, right, full, semi, anti, cross, diff", join_kind_names,
             .kind = FLAG_CHOICE, .repeats = true},
    [IGNORE_CASE] = {"ignore-case", NULL, "match Oslo with OSLO", .letter = 'i'},
    [TRIM] = {"trim", NULL, "ignore all white space around keys", .kind = FLAG_SWITCH},
    [NUMERIC] = {"numeric", NULL, "match 007 with 7.0", .kind = FLAG_SWITCH},
    [NORMALIZE] = {"normalize", NULL, "compare keys in Unicode NFC", .kind = FLAG_SWITCH},
    [MATCH_NULL] = {"match-null", NULL, "let null keys match each other", .kind = FLAG_SWITCH},
};

static flag_value with_outer_as_full(flag_value how)
{
    how.number = how.number == JOIN_KIND_COUNT ? JOIN_FULL : how.number;
    return how;
}

static bool take_join(void *target, const flag_value *value, failure *why)
{
    (void)why;
    given_options *given = target;
    key_rules *keys = &given->options->job.keys;
    bool *rules[] = {[IGNORE_CASE] = &keys->ignore_case,
                     [TRIM] = &keys->trim,
                     [NUMERIC] = &keys->numeric,
                     [NORMALIZE] = &keys->normalize,
                     [MATCH_NULL] = &keys->match_null};
    if (value->index == ON)
        APPEND(given->on.values, given->on.count) = *value;
    else if (value->index == HOW)
        APPEND(given->how.values, given->how.count) = with_outer_as_full(*value);
    else
        *rules[value->index] = true;
    return true;
}

enum { SELECT, DROP, MERGE, INDICATOR, FILL };

static const flag column_table[] = {
    [SELECT] = {"select", "COLUMNS", "only these: NAME, NEW=OLD, TABLE.NAME or TABLE.*", .kind = FLAG_TEXT,
                .repeats = true},
    [DROP] = {"drop", "COLUMNS", "leave these out, of a diff's comparison too", .kind = FLAG_TEXT,
              .repeats = true},
    [MERGE] = {"merge", "left|right", "one column for a shared name, that side's first",
               (const char *const[]){"left", "right", NULL}, .kind = FLAG_CHOICE},
    [INDICATOR] = {"indicator", "NAME", "add a column: both, left_only or right_only", .kind = FLAG_TEXT},
    [FILL] = {"fill", "TEXT", "written for a side that has no match", .kind = FLAG_TEXT},
};

static bool take_column(void *target, const flag_value *value, failure *why)
{
    given_options *given = target;
    output_options *output = &given->options->job.output;
    switch (value->index) {
    case SELECT:
        return column_list_parse_selected(value->text, output, why);
    case DROP:
        return column_list_parse(value->option->name, value->text, &output->drop, why);
    case MERGE:
        given->table_option = value->option->name;
        output->merges = true;
        output->preferred = (side)value->number;
        return true;
    case INDICATOR:
        output->indicator = value->text;
        return *value->text || fail(why, STATUS_USAGE, "--indicator needs a name for its column");
    default:
        output->fill = value->text;
        return true;
    }
}

enum {
    OUTPUT,
    OUT_FORMAT,
    COMPRESS,
    TYPES,
    ORDER,
    OUT_DELIMITER,
    OUT_QUOTE,
    OUT_CRLF,
    OUT_BOM,
    OUT_NO_HEADER
};

static const flag output_table[] = {
    [OUTPUT] = {"output", "PATH", "a file (.gz and .zst compress), or DIR/ for parts", .kind = FLAG_FILE,
                .letter = 'o'},
    [OUT_FORMAT] = {"out-format", "FORMAT", "csv, tsv, parquet or jsonl (default: by extension)",
                    output_format_names, .kind = FLAG_CHOICE},
    [COMPRESS] = {"compress", "CODEC", "gzip, zstd, snappy or none: Parquet, parts, pipes", codec_names,
                  .kind = FLAG_CHOICE},
    [TYPES] = {"types", "TYPES", "for Parquet and JSON Lines: qty=int,price=float", .kind = FLAG_TEXT,
               .repeats = true},
    [ORDER] = {"order", "ORDER", "any (the default for tables), key or input",
               (const char *const[]){"any", "key", "input", NULL}, .kind = FLAG_CHOICE},
    [OUT_DELIMITER] = {"out-delimiter", "CHAR", "default: by the extension, else the first table's",
                       .kind = FLAG_TEXT},
    [OUT_QUOTE] = {"out-quote", "none", "write bare values, for Hive and awk",
                   (const char *const[]){"none", NULL}, .kind = FLAG_CHOICE},
    [OUT_CRLF] = {"out-crlf", NULL, "end rows in CRLF", .kind = FLAG_SWITCH},
    [OUT_BOM] = {"out-bom", NULL, "start each file with a byte-order mark, for Excel", .kind = FLAG_SWITCH},
    [OUT_NO_HEADER] = {"out-no-header", NULL, "leave the header out", .kind = FLAG_SWITCH},
};

static bool take_output(void *target, const flag_value *value, failure *why)
{
    given_options *given = target;
    output_options *output = &given->options->job.output;
    switch (value->index) {
    case OUTPUT:
        output->path = strcmp(value->text, "-") == 0 ? NULL : value->text;
        return true;
    case OUT_FORMAT:
        output_format_take_choice(value->number, given);
        return true;
    case COMPRESS:
        given->has_codec = true;
        output->packing = (compression)value->number;
        return true;
    case TYPES:
        return types_parse(value->text, output, why);
    case ORDER:
        given->has_order = true;
        output->order = (row_order)value->number;
        return true;
    case OUT_DELIMITER:
        output->has_separator = true;
        return options_read_character(value, &output->separator, why);
    case OUT_QUOTE:
        output->bare = true;
        return true;
    case OUT_BOM:
        output->bom = true;
        return true;
    case OUT_NO_HEADER:
        output->no_header = true;
        return true;
    default:
        output->crlf = true;
        return true;
    }
}

enum { VERBOSE, QUIET, VALIDATE, UNMATCHED_LEFT, UNMATCHED_RIGHT, REJECTS, REPORT };

static const flag check_table[] = {
    [VERBOSE] = {"verbose", NULL, "print the summary, even off a terminal", .letter = 'v'},
    [QUIET] = {"quiet", NULL, "print only errors", .letter = 'q'},
    [VALIDATE] = {"validate", "RULE", "1:1, 1:m, m:1, m:m: a 1 side must not repeat a key",
                  (const char *const[]){"1:1", "1:m", "m:1", "m:m", NULL}, .kind = FLAG_CHOICE,
                  .repeats = true},
    [UNMATCHED_LEFT] = {"unmatched-left", "FILE", "save the left rows that matched nothing",
                        .kind = FLAG_FILE},
    [UNMATCHED_RIGHT] = {"unmatched-right", "FILE", "save the right rows that matched nothing",
                         .kind = FLAG_FILE},
    [REJECTS] = {"rejects", "FILE", "save bad rows and go on", .kind = FLAG_FILE},
    [REPORT] = {"report", "FILE", "save the counts as JSON", .kind = FLAG_FILE},
};

static bool take_check(void *target, const flag_value *value, failure *why)
{
    given_options *given = target;
    master_options *options = given->options;
    const char **paths[] = {[UNMATCHED_LEFT] = &options->job.unmatched[SIDE_LEFT],
                            [UNMATCHED_RIGHT] = &options->job.unmatched[SIDE_RIGHT],
                            [REJECTS] = &options->job.rejects,
                            [REPORT] = &options->job.report};
    if (value->index == VERBOSE)
        options->verbose = true;
    else if (value->index == QUIET)
        options->quiet = true;
    else if (value->index == VALIDATE)
        APPEND(given->validate.values, given->validate.count) = *value;
    else
        *paths[value->index] = value->text;
    return !(options->verbose && options->quiet) ||
           fail(why, STATUS_USAGE, "give either --verbose (-v) or --quiet (-q), not both");
}

enum { WORKERS, STATUS, WORKER_TIMEOUT, MIN_WORKERS, SHARED_STORAGE, PLAN, CHUNK_SIZE };
enum { SHORTEST_TIMEOUT_MS = 10, LONGEST_TIMEOUT_MS = 24 * 60 * 60 * 1000 };

static const flag cluster_table[] = {
    [WORKERS] = {"workers", "LIST", "HOST[:PORT],..., @FILE or local ($MTJOIN_WORKERS)", .kind = FLAG_TEXT},
    [STATUS] = {"status", NULL, "print a line for each worker, and exit", .kind = FLAG_SWITCH},
    [WORKER_TIMEOUT] = {"worker-timeout", "SECS", "leave out a worker silent this long (default: 10)",
                        .kind = FLAG_SECONDS, .least = SHORTEST_TIMEOUT_MS, .most = LONGEST_TIMEOUT_MS},
    [MIN_WORKERS] = {"min-workers", "N", "fail with fewer than N workers (default: 1)", .kind = FLAG_NUMBER,
                     .least = 1, .most = MAX_WORKERS},
    [SHARED_STORAGE] = {"shared-storage", NULL, "workers read and write the files themselves",
                        .kind = FLAG_SWITCH},
    [PLAN] = {"plan", "PLAN", "auto, repartition or broadcast",
              (const char *const[]){"auto", "repartition", "broadcast", NULL}, .kind = FLAG_CHOICE},
    [CHUNK_SIZE] = {"chunk-size", "SIZE", "how much input a thread takes at a time", .kind = FLAG_SIZE,
                    .least = 1},
};

static bool take_cluster(void *target, const flag_value *value, failure *why)
{
    master_options *options = ((given_options *)target)->options;
    switch (value->index) {
    case WORKERS:
        options->cluster.workers = value->text;
        return *value->text ||
               fail(why, STATUS_USAGE, "--workers is empty; give HOST,HOST,..., @FILE or local");
    case STATUS:
        options->cluster.status = true;
        return true;
    case WORKER_TIMEOUT:
        options->cluster.timeout_ms = value->number;
        return true;
    case MIN_WORKERS:
        options->cluster.min_workers = (uint32_t)value->number;
        return true;
    case SHARED_STORAGE:
        options->cluster.shared_storage = true;
        return true;
    case PLAN:
        options->means.plan = (plan_preference)value->number;
        return true;
    default:
        options->means.chunk_bytes = value->number;
        return true;
    }
}

static const flag_group *const groups[] = {
    &(const flag_group){"Joining", join_table, COUNT_OF(join_table), take_join},
    &condition_flags,
    &(const flag_group){"Columns", column_table, COUNT_OF(column_table), take_column},
    &(const flag_group){"Output", output_table, COUNT_OF(output_table), take_output},
    &input_flags,
    &(const flag_group){"Checking", check_table, COUNT_OF(check_table), take_check},
    &(const flag_group){"Workers", cluster_table, COUNT_OF(cluster_table), take_cluster},
    &shared_flags,
};

const flag_program master_program = {
    .name = "mtjoin",
    .about = "join CSV, Parquet and JSON Lines files, on one machine or many",
    .usages = (const char *const[]){"[OPTIONS] --on COLUMNS TABLE TABLE...", "[OPTIONS] FILE...", NULL},
    .examples =
        (const flag_example[]){
            {"mtjoin orders.csv customers.csv --on id -o joined.csv", "Join on a column that both have"},
            {"mtjoin orders.csv customers.csv --on customer=id --how left",
             "Keep every order, where the key has two names"},
            {"mtjoin orders.csv customers.csv --on customer=id --how anti",
             "Find the orders that have no customer"},
            {"mtjoin trades.csv quotes.csv --on 'symbol,time>=time' --pick closest",
             "Give each trade the latest quote before it"},
            {"mtjoin yesterday.csv today.csv --on id --how diff", "See what was added, removed and changed"},
            {"mtjoin s3://shop/orders/ customers.csv --on id -o joined.parquet", "Mix formats and places"},
            {"mtjoin companies.txt addresses.txt", "Join Hadoop's A:name<TAB>key with B:key<TAB>value"},
            {"mtjoin-master --workers host1,host2 --on id orders.csv customers.csv",
             "Share the work among machines that run mtjoin-worker"},
            {0},
        },
    .groups = groups,
    .group_count = COUNT_OF(groups),
    .closing = "A TABLE is a file, a folder, a quoted glob, a URL, or - for standard input, and\n"
               "may be compressed. With three or more, give --on, --how, --pick and --validate\n"
               "once for all joins or once for each. mtjoin and mtjoin-master are one program.\n"
               "Exit codes: 0 done, 1 bad input, 2 usage, 3 workers, memory, disk or output.",
    .common = (const char *const[]){"on", "how", "pick", "ignore-case", "where", "select", "drop", "output",
                                    "order", "for", "delimiter", "no-header", "verbose", "memory", "help-all",
                                    NULL},
};

bool options_read(int argc, char *const *argv, given_options *given, failure *why)
{
    master_options *options = given->options;
    void *targets[COUNT_OF(groups)];
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        targets[i] = groups[i] == &shared_flags ? (void *)&options->shared : given;
    return flags_parse(&master_program, argc, argv, targets, &options->job.paths, &options->job.path_count,
                       why);
}
