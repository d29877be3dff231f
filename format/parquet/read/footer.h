/* A Parquet file's footer. Its row groups are parsed one at a time, since there may be very many. */
#pragma once

#include "common/base/failure.h"
#include "format/parquet/schema.h"

typedef struct {
    schema_element element; /* its name is borrowed from the footer */
    size_t leaf;            /* its place in a row group, unless it is nested */
} footer_column;

/* One column of one row group. */
typedef struct {
    uint64_t offset, stored_bytes, plain_bytes, codec;
    span least, most; /* no value lies outside them; no data if that is not known */
    bool is_all_null, may_have_nulls;
    bool is_encrypted;
} footer_chunk;

typedef struct {
    footer_column *columns; /* those at the top of the schema */
    size_t column_count, leaf_count;
    uint64_t rows, data_bytes;

    /* The row group that footer_next_group() last gave. */
    uint64_t first_row, group_rows;
    footer_chunk *chunks; /* for each column */

    thrift_reader groups;
    size_t groups_left;
} parquet_footer;

/* From a file's last PARQUET_TAIL_BYTES, or all of a shorter one. */
bool footer_find_size(span tail, uint64_t file_bytes, size_t *size, failure *why);
/* `text` is borrowed, and `data_bytes` come before it in the file. Free the footer after a failure too. */
bool footer_parse(parquet_footer *footer, span text, uint64_t data_bytes, failure *why);
/* Only while `groups_left`. */
bool footer_next_group(parquet_footer *footer, failure *why);
void footer_free(parquet_footer *footer);
