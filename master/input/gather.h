/* Puts small files together in one chunk. Which go together depends on the listing alone, so that every epoch
 * has the same chunks. */
#pragma once

#include "master/input/listing.h"
#include "proto/plan/chunk.h"

/* The end of the run of files from `first` on that one thread reads: one file, or a chunk's worth of small
 * ones. */
size_t gather_run_end(const listing *list, size_t first, uint64_t small_bytes, size_t chunk_bytes);

/* Zeroed means empty. */
typedef struct {
    chunk rows;
    uint64_t stored_bytes; /* its share of the table's progress */
} gathered_chunk;

/* Either all of a chunk's sections have their text, or none has. */
bool gather_has_room(const gathered_chunk *gathered, const buffer *text, size_t chunk_bytes);
/* Takes over the text. */
void gather_add(gathered_chunk *gathered, file_section section, buffer *text, uint64_t stored_bytes,
                size_t chunk_bytes);
