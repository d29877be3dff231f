/* Writes rows as parts in a staging folder, from which the master commits them by renaming. */
#pragma once

#include "storage/codec/compress.h"
#include "storage/local/data_file.h"

/* All is borrowed. */
typedef struct {
    const data_access *access;
    const bytes *folder;
    span header;
    compression packing; /* which the frames have, and the header needs */
    uint32_t
        epoch; /* in each name, so that a worker that was given up for dead cannot touch another's part */
    const size_t *phase; /* in each name, since units are numbered within a phase */
    uint64_t part_bytes; /* a part stays open for later units until it has this much */
} part_settings;

output_writer *part_writer_new(part_settings settings);
