/* Takes rows out of the group that a reader has just given, whatever its format. The reader keeps them all,
 * so rows keep their numbers until row_sieve_apply(), and a format needs only its locate(). */
#pragma once

#include "format/format.h"

/* Set the first five members, which are borrowed. */
typedef struct {
    row_reader *reader;
    bool (*reject)(void *context, span row, bool isolated); /* as in reader_settings */
    void *context;
    const table_format *table;
    arena *made;

    size_t count;
    bool dropped[GROUP_ROWS]; /* anyone may set these; a dropped row must not be judged again */
    bool has_originals;
    span originals[GROUP_ROWS];
} row_sieve;

/* After each next(), which gave `count` rows. */
void row_sieve_start(row_sieve *self, size_t count);
/* Drops a bad row, whose cause is in the reader's failure. False if that ends the reading; the failure then
 * starts with FILE:LINE. */
bool row_sieve_reject(row_sieve *self, size_t row);
size_t row_sieve_kept(const row_sieve *self);
/* Takes the dropped rows out of records that were made from all of them. */
void row_sieve_apply(const row_sieve *self, group *records);
