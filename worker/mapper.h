/* Reads a chunk: judges each row, and sends the good ones into the join as records. */
#pragma once

#include "worker/lane.h"

bool mapper_read_chunk(lane *self, const message *task);
