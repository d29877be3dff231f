/* Decodes the values of one data page, in any encoding. Nulls are not among them. */
#pragma once

#include "format/parquet/read/dictionary.h"
#include "format/parquet/read/integers.h"

typedef struct value_decoder value_decoder;

/* Zeroed but for its first three members, it is ready for a page. */
struct value_decoder {
    page_source *source;
    const column_type *type;
    const page_dictionary *dictionary;

    /* Gives from 1 to *count values, at most GROUP_ROWS, which last until the next call. */
    bool (*read)(value_decoder *self, span *values, size_t *count);
    size_t longest; /* of those */

    page_cursor data;
    hybrid_decoder runs;
    delta_decoder numbers, prefixes;
    page_bytes streams;
    uint64_t taken;
    bool has_pending; /* the last read met a value that it had no room for: */
    uint64_t pending[2];
    buffer *made, *previous;
};

static inline bool encoding_is_dictionary(uint64_t encoding)
{
    return encoding == PARQUET_PLAIN_DICTIONARY || encoding == PARQUET_RLE_DICTIONARY;
}

bool values_open(value_decoder *self, uint64_t encoding, page_bytes page);
/* For a page of a dictionary's indexes, instead of `read`. */
bool values_read_indexes(value_decoder *self, uint32_t *indexes, size_t count);
void values_free(value_decoder *self);
