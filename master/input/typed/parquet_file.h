/* One of a table's Parquet files, opened on the master. */
#pragma once

#include "format/parquet/read/footer.h"
#include "master/input/table_file.h"

struct parquet_file {
    range_reader pages; /* takes no notice of the stored_file that it is given */
    table *input;
    size_t index;
    byte_stream *stored;    /* borrowed, */
    const temp_file *spool; /* unless the bytes are here */
    temp_file own_spool;
    uint64_t size;
    bool is_distant; /* an object: each read is a round trip, and no page should be fetched twice */
    buffer *tail;    /* the file's end, with all of its footer */
    parquet_footer footer;
};

/* Reads the footer, and lines the file's columns up with the table's. What cannot be read at any place, as a
 * pipe cannot, is first copied to a temporary file. It goes in file->parquet, after a failure too. */
bool parquet_file_open(table_file *file, failure *why);
void parquet_file_free(parquet_file *file); /* takes NULL */

/* Its place in the footer, or NO_FIELD. */
uint32_t parquet_file_field(const parquet_file *file, size_t column);
/* Puts the file's name before the cause. */
bool parquet_file_fail(const parquet_file *file, failure *why);

/* About how much one column of the footer's current row group takes once it is decoded. */
uint64_t parquet_file_decoded_bytes(const parquet_file *file, size_t field);
