/* An input table: its files, and what their first lines say about it. */
#pragma once

#include "common/key/value_test.h"
#include "format/layout.h"
#include "format/text/long_separator.h"

#include <sys/stat.h>

/* As the command line gives them for one table. All of it is borrowed. */
typedef struct {
    bool has_separator;
    uint8_t separator;
    long_separator long_separator; /* in place of those two */
    bool has_quote, no_quote;      /* --quote CHAR, --quote none */
    uint8_t quote;
    bool has_escape;
    uint8_t escape; /* 0 for --escape none */
    uint8_t comment_size, comment[MAX_COMMENT_BYTES];
    bool header, no_header, pad;
    bytes *column_names; /* --columns */
    size_t column_count;
    uint64_t skip_rows;
    const char *encoding; /* or NULL */
    null_spellings nulls, not_nulls;
    value_rules values;
    bool unite;              /* --union */
    const char *file_column; /* or NULL */
    bool has_format;
    format_kind format;
} input_options;

/* A test of --where, for the key=value folders of that name. */
typedef struct {
    span name;
    value_test test;
} folder_test;

/* The memory that a job's tables may take together to know their files. */
typedef struct {
    atomic_size_t used_bytes;
    size_t most_bytes;
} file_room;

typedef struct {
    /* Files, folders, globs or "-": one for a table, all of them for tagged lines. */
    const char *const *paths;
    size_t path_count;
    bool tagged;
    size_t place; /* from 1, as --for has it */
    const input_options *options;
    const span *key_names; /* what --on calls columns that this table must have, to find its header by */
    size_t key_name_count;
    const span *path_names; /* names with a dot, that the job may mean to reach into JSON objects */
    size_t path_name_count;
    size_t threads;
    folder_test *folder_tests;
    size_t folder_test_count;
    size_t row_limit_bytes;
    size_t memory_bytes;      /* bounds a decompressor's window */
    file_room *room;          /* or NULL for no limit */
    const struct table *twin; /* an earlier one with the same path, or NULL */
    const char *temp_dir;
    bool read_twice;                               /* what comes from a pipe must be spooled */
    void (*warn)(void *context, const char *text); /* called on any thread */
    void *warn_context;
} table_request;

typedef struct table_files table_files;

typedef struct table {
    const char *name;       /* its first path, as given, less any secret of a URL */
    dialect format;         /* `quote` is '"' even where quotes are data */
    uint32_t columns;       /* 0 for a table with no header and no bytes */
    uint32_t added_columns; /* as in table_format */
    bool has_constants;
    bool has_names;           /* from a header or --columns */
    bytes *names;             /* each column's; column1, column2, ... without them */
    bytes *raw_names;         /* the header's fields as they stand in the file; NULL without a header */
    uint64_t estimated_bytes; /* of all its text, once decompressed; what was seen so far if !is_sized */
    bool is_sized;            /* false for a pipe that has not ended */
    bool is_plain;            /* only regular files, neither compressed nor converted, as far as was seen */
    bool is_streamed;         /* piped or converted, which only the master can read */
    bool may_be_packed;       /* memory must be kept for decompressing it */
    bool header_is_doubtful;  /* neither a key's name, its rows nor --header shows that it has one */
    bool seems_escaped;       /* its first rows have only such backslashes as a database writes */
    bool is_one_file;
    uint64_t key_names_line; /* of a row below the header that has the key's names, or 0 */
    size_t file_count;
    table_files *files;

    format_kind kind;        /* never FORMAT_TAGGED */
    column_type *types;      /* Parquet's, of all but the added columns; else NULL */
    bool keeps_types;        /* Parquet is written with those types, so each file's must fit them */
    double estimated_rows;   /* of Parquet */
    uint32_t hidden_columns; /* the last before the added ones: paths, which are output only if selected */
    uint32_t first_path;     /* from this column on, JSON's are `is_path` */
} table;

static inline bool table_hides(const table *input, uint32_t column)
{
    return input->columns - input->added_columns - 1 - column < input->hidden_columns;
}

/* Lists the files and reads the start of the first that is not empty. The request must outlive the table. */
table *table_open(table_request *request, failure *why);
void table_free(table *input); /* takes NULL */
/* The path by which the table reads a file, or NULL if it does not. An object has only its `path`. */
const char *table_path_of(const table *input, const char *path, const struct stat *file);

/* About `size` bytes of data rows, with SLACK_BYTES after them: from places spread over a plain table, else
 * from the start that table_open() read. Row starts are guessed, so some rows may be bad. */
bytes table_sample(const table *input, size_t size);
/* All the rows of that start, which the table keeps. */
span table_first_rows(const table *input);
