/* Finishes one partition of a join at its owner. */
#pragma once

#include "worker/run/lane.h"

bool reducer_finish_partition(lane *self, size_t partition);
