/* Moves the records of each key next to one another. A probe then fetches one stretch of memory, and not one
 * for each partner, which counts in a table that is larger than the caches. */
#pragma once

#include "worker/join/table/hash_table.h"

/* Whether the table's `count` records repeat their keys enough to repay it. */
bool neighbours_would_help(const hash_table *table, uint64_t count);
/* `records` are the table's, which have `width` fields. `room` is as large as they are, with SLACK_BYTES. */
void neighbours_gather(hash_table *table, uint8_t *records, size_t width, uint8_t *room);
