/* Reads a table on threads of its own and cuts it into chunks, so that the master's loop never waits for a
 * disk, a pipe or a decompressor.
 *
 * Every chunker of one table with one `chunk_bytes` gives the same chunks: in order within a file, in any
 * order between files. Headers and titles are left out, and pasted tagged lines get their tabs back. Rows are
 * not judged here: one over the limit is passed on, cut a little past the limit, as its file's last chunk. */
#pragma once

#include "master/input/table.h"
#include "proto/plan/chunk.h"
#include "proto/plan/job.h"

#define ONLY_PARQUET_AS_RANGES (UINT64_MAX - 1) /* as `ranges_from_bytes` */

typedef struct {
    size_t chunk_bytes;  /* a chunk ends at the first row start at or past this size */
    size_t memory_bytes; /* for chunks not yet taken and for decompressors; a long row may pass it */
    unsigned threads;    /* the most files to read at once */
    /* A plain file of at least this size is not read: all its rows come as one range, for the caller to cut.
     * UINT64_MAX for never. */
    uint64_t ranges_from_bytes;
    /* Nor is a compressed file of up to this size, whose decompressor needs no more than that: it comes
     * whole. */
    uint64_t packed_up_to_bytes;
    size_t packed_window_bytes;
    int bell; /* rung when chunker_next() may have something new to say */

    /* Parquet is cut by what the job needs of it, and its ranges come ready cut. */
    const table_plan *plan;
    size_t range_bytes;
} chunker_settings;

typedef struct chunker chunker;

/* Starts from the table's first row. A table has one chunker at a time, and more than one in turn only if its
 * request said `read_twice`. A file that has changed since table_open() is a failure. */
chunker *chunker_start(table *input, const chunker_settings *settings);
/* Returns promptly, even while a pipe is silent. Takes NULL. */
void chunker_stop(chunker *self);

typedef enum { CHUNKER_CHUNK, CHUNKER_WAIT, CHUNKER_END, CHUNKER_FAILED } chunker_result;

/* Never blocks. The caller takes over the chunk's text and sections; what their files point to lives as long
 * as the table. */
chunker_result chunker_next(chunker *self, chunk *next, failure *why);

/* How much of the table has been taken, from 0 to 1, by its stored size. Negative if that is not known. */
double chunker_progress(const chunker *self);
/* After CHUNKER_END: the title and empty rows above the files' first data rows, which no chunk holds. */
uint64_t chunker_skipped_rows(const chunker *self);
/* And those of the row groups that --where rules out. */
uint64_t chunker_filtered_rows(const chunker *self);
