/* Finds the whole rows of a byte range: from the first that starts in it to the last, and their lines.
 *
 * Only the text before a range can say where its first row starts, so unless the master knows, that is a
 * guess. The master accepts it if the range before ends there, and otherwise asks again. */
#pragma once

#include "worker/run/lane.h"

bool survey_range(lane *self, const message *request);

/* How much of a range a lane reads at a time: little enough to stay in its cache. */
static inline size_t range_piece_bytes(const lane *self)
{
    return buffer_fit(size_min(self->run->limits.batch_bytes, 256 * KIB));
}
