/* The stage seam: a stage gives groups to a sink, and does not know which stage is behind it. A group is
 * borrowed for the call. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/group.h"
#include "proto/plan/job.h"

/* The fields of the last join's results. */
enum { FIELD_SORT_KEY, FIELD_ROW, RESULT_FIELDS };

typedef struct {
    void *stage;
    bool (*take)(void *stage, group *records);
    /* Or NULL. A frame with room for `size` more bytes, in which whole output rows can be made in place; NULL
     * on failure. */
    buffer *(*frame)(void *stage, size_t size);
} record_sink;

/* Takes records for the workers that own their partitions. `partitions` is indexed as the group is, or NULL
 * to go by the keys' hashes. */
typedef struct {
    void *stage;
    bool (*take)(void *stage, side which, selection records, const uint16_t *partitions);
} owner_sink;

/* Takes one field of each record as a line of a side file. */
typedef struct {
    void *stage;
    bool (*take)(void *stage, stream which, selection records, size_t field);
} line_sink;
