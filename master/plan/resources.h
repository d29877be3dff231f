/* What a job may use. None of it changes a row. */
#pragma once

#include "common/base/bytes.h"

typedef enum { PLAN_AUTO, PLAN_REPARTITION, PLAN_BROADCAST } plan_preference;

typedef struct {
    size_t memory_bytes; /* the master's, which the embedded worker shares */
    unsigned threads;
    const char *temp_dir;
    bool has_workers, shared_storage;
    plan_preference plan;
    size_t chunk_bytes; /* 0 unless given */
} resources;
