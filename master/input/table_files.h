/* What a table knows of its files, shared by the parts of this folder. */
#pragma once

#include "master/input/file_states.h"
#include "master/input/text/pasted_lines.h"
#include "proto/plan/chunk.h"

struct table_files {
    const table_request *request;
    listing list;
    listing pruned;        /* files that --where rules out by their folders */
    file_state **states;   /* NULL for most files */
    uint64_t stored_bytes; /* of the regular files */
    bool has_pipe;
    bool has_text;      /* some file that table_open() looked at has, if only lines that are skipped */
    temp_file unpacked; /* the files of its archives */

    bool has_kind, has_dialect;
    long_dialect rewritten; /* as in detected_dialect */
    bool has_row_names;
    span *header_keys; /* those of the key's names that a header must have */
    size_t header_key_count;
    bool is_open; /* table_open() has settled the dialect and the columns */

    bytes first_rows; /* data rows from the start of the first file that is not empty */
    bool first_rows_are_all;
    const char *first_rows_path;
    uint64_t first_rows_line;

    /* Of Parquet: the first file, and the estimate by column. */
    size_t sampled_file;
    double *column_bytes;
    size_t column_byte_count;

    tags_seen tags;
    atomic_bool has_warned_of_titles;
};

/* The start of `text`, up to the last line end in its first `size` bytes. */
static inline span whole_lines(span text, size_t size)
{
    size = size_min(size, text.size);
    while (size && !is_line_end(text.data[size - 1]))
        size--;
    return (span){text.data, size};
}
