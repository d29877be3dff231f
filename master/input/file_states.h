/* What is known of each of a table's files beyond its listing. A table may have a million, so a state is kept
 * only if the file is unusual, and is otherwise made afresh each time that the file is opened. */
#pragma once

#include "master/input/listing.h"
#include "proto/plan/chunk.h"

/* Only the thread that reads a file changes this. */
typedef struct {
    input_file description; /* its name borrows the listed path */
    bool is_described;      /* once only, since chunks of an earlier chunker may still point to it */
    pipe_state *pipe;       /* NULL for a regular file */
    temp_file whole_pipe;   /* Parquet, whose footer comes last */
    size_t charged_bytes;
} file_state;

file_state *file_state_at(const table *input, size_t index); /* makes it if there is none */
pipe_state *file_pipe_at(const table *input, size_t index);  /* NULL for a regular file */
/* Counts what the state has come to hold against the job's room for files. */
void file_state_charge(const table *input, file_state *state, size_t size);
/* For a file that has been closed: drops the state, unless a chunk may point into it. */
void file_state_rest(const table *input, size_t index);
void file_state_drop(const table *input, size_t index);
