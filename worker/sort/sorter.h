/* The last stage of an ordered job. Its records are a sort key and a finished output row.
 *
 * Rows first stay where they were made, since ranges can be chosen only from a sample of them all. They are
 * then spread to the ranges' owners, and each range is sorted alone, so nothing is ever merged. A range that
 * does not fit is divided again in the same way. */
#pragma once

#include "worker/run/lane.h"

bool sorter_keep(lane *self, const group *rows);
/* Every lane calls it, and they share out the work. */
bool sorter_spread(lane *self);
bool sorter_sort_range(lane *self, size_t range);
