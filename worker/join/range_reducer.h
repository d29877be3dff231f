/* Joins the stored records of one key, or of a join with no key, under conditions. */
#pragma once

#include "worker/join/state.h"
#include "worker/store/stored_partition.h"

bool range_reducer_join(joiner *self, const stored_partition sides[2]);
