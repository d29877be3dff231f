/* The format seam: bytes to rows, and rows to bytes. Each reader and encoder belongs to one thread, and is
 * the first member of its implementation's state. Every call is for a whole group of rows. */
#pragma once

#include "common/base/arena.h"
#include "common/base/group.h"
#include "common/key/key.h"
#include "common/key/value_rules.h"
#include "format/layout.h"
#include "storage/codec/compress.h"
#include "storage/scratch.h"

typedef struct {
    uint64_t rows, skipped, rejected;
    uint64_t untagged; /* the skipped lines that had text, but neither tag */
    uint64_t filtered; /* by --where; they are not among the rows */
} table_tally;

/* All is borrowed. A reader's call that returns false has filled `why`, unless it was cancelled. */
typedef struct {
    const table_format *table;
    const output_format *output;
    size_t row_limit_bytes;
    size_t read_bytes; /* how much of a range to read at a time */
    range_reader *files;
    arena *made; /* for fields that cannot be borrowed; its owner clears it between groups */
    table_tally *counts;
    bool judges_all; /* two tables may share their files, and then only this pass counts and judges the
                           rest */
    const atomic_bool *cancelled;
    failure *why;

    /* Gets a bad row, with its place and cause in `why`, and returns whether to go on. If it is not
     * `isolated`, later rows may not start where they seem to. */
    bool (*reject)(void *context, span row, bool isolated);
    void *context;
    bool keeps_rejects; /* reject() may go on, so any number of rows may need their lines named */

    /* For a format that stores columns: what its pages may take, and where the rest go. */
    size_t memory_bytes;
    scratch_file *scratch;

    /* How text is read for an output column with a type. Either may be NULL. */
    const null_spellings *nulls;
    const value_rules *times;
} reader_settings;

typedef struct row_reader row_reader;

/* Those that fill a list do so for each row of the last next(). Each span has SLACK_BYTES after it, and
 * lasts until the next next(). */
struct row_reader {
    /* Starts on a section. If `text` has no data, the reader fetches it. */
    void (*begin)(row_reader *self, const file_section *section, span text);
    /* Moves on to at most `max_rows` good rows; none at the section's end. */
    bool (*next)(row_reader *self, size_t max_rows, size_t *count);
    /* A column as keys see it: unquoted, and without the spaces around an unquoted value. */
    void (*values)(row_reader *self, size_t column, span *values);
    /* A column with its nulls, and its type in this file. */
    const column_type *(*vector)(row_reader *self, size_t column, span *values);
    /* Columns as the output has them: what render_vectors() gives, where there is no shorter way. */
    void (*render)(row_reader *self, column_run run, span *slots);
    /* Whole rows as a side file has them, less the line end. */
    void (*originals)(row_reader *self, span *rows);
    void (*positions)(row_reader *self, uint64_t *positions);
    /* Puts the place of one row of the last next(), as FILE:LINE, before the cause that is in `why`. */
    void (*locate)(row_reader *self, size_t row);

    /* Turns the question into its answer. */
    bool (*survey)(row_reader *self, const input_file *file, survey *range);
    void (*release)(row_reader *self);
};

row_reader *format_reader_new(const reader_settings *settings);

typedef void range_visitor(void *context, uint64_t offset, uint64_t size);
/* Visits the ranges of its file that a reader will fetch for a section. */
void format_section_ranges(const table_format *table, const file_section *section, range_visitor *visit,
                           void *context);
/* Whether descriptions from the network are safe to use. */
bool format_table_is_sound(const table_format *table);
bool format_file_is_sound(const table_format *table, const input_file *file);
bool format_output_is_sound(const output_format *output);

typedef struct row_encoder row_encoder;

struct row_encoder {
    /* Checks or replaces whole rows, so that a value which is never written cannot fail the job. NULL if rows
     * can be written as they are made. */
    bool (*finish_rows)(row_encoder *self, span *rows, size_t count, failure *why);
    /* Takes over rows that lie end to end, and returns them as they are stored, or NULL. */
    buffer *(*encode)(row_encoder *self, buffer *rows, failure *why);
    void (*release)(row_encoder *self);
};

row_encoder *format_encoder_new(const output_format *output, compression packing);
