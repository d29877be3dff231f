/* Makes a join's results from its pairs and lone records: the next join's records, or rows. */
#pragma once

#include "worker/join/differ.h"
#include "worker/stage/context.h"
#include "worker/stage/ranking.h"
#include "worker/stage/sink.h"

typedef struct {
    stage_context *context;
    size_t join;
    record_sink out;
    const ranking *ranks;
    group records;
    arena made; /* for their fields that cannot be borrowed */
    differ changes;
    size_t recent_bytes; /* of the last group of rows, which the next is likely to take too */
} result_maker;

/* Nothing happens if the join has no such shape. */
bool results_give(result_maker *self, const shape_writer *writer, const pairing *rows);
void results_free(result_maker *self); /* it can still be used */
