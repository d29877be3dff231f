/* Reads a chunk: judges each row, and sends the good ones into the join as records. */
#pragma once

#include "worker/run/lane.h"

/* Whether the counts and sizes in a chunk or a survey suit the table and the payload. */
bool mapper_accepts(const table_plan *table, const message *task);
bool mapper_read_chunk(lane *self, const message *task);
