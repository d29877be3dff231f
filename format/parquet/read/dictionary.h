/* A column chunk's dictionary: in memory if there is room, and else in the scratch file. */
#pragma once

#include "format/parquet/read/unpack.h"
#include "format/value/column.h"

/* Zeroed, it is empty. */
typedef struct {
    bool is_loaded;
    uint32_t count, width;
    size_t longest;
    page_bytes entries;
    page_bytes starts; /* if widths vary: 32 bits for where each entry's length is, and for their end */
    buffer *entry_block, *start_block;
} page_dictionary;

bool dictionary_load(page_dictionary *dictionary, page_walk *walk, const page_header *header, uint32_t width);
void dictionary_free(page_dictionary *dictionary, page_source *source);

static inline bool dictionary_is_in_memory(const page_dictionary *dictionary)
{
    return dictionary->entries.data && (dictionary->width || dictionary->starts.data);
}

/* For one in memory. The index `count` gives a null. */
void dictionary_gather(const page_dictionary *dictionary, const uint32_t *indexes, size_t count,
                       span *values);
bool dictionary_locate(const page_dictionary *dictionary, page_source *source, uint32_t index,
                       page_bytes *entry);
