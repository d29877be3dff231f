/* What a worker was started with. */
#pragma once

#include "storage/local/data_file.h"
#include "storage/local/output_file.h"

typedef struct {
    unsigned threads;
    size_t memory_bytes;
    const char *temp_dir;
    bool embedded; /* serves its own process: cannot be lost, keeps no log, and waits for ever */
    data_access files;
    output_file *rows_file; /* if the embedded worker writes the rows itself */
} worker_settings;
