/* Moves groups of records from one stage to the next: into a join, and from a join to the next one, to the
 * sort or to the output. All of it runs on the lane that read the records. */
#pragma once

#include "worker/run/lane.h"

/* Records enter a join. Each is probed here if it can be, or else is routed to its partition's owner. */
bool pipeline_enter(lane *self, size_t join, side which, group *records);
/* A join gives results. Nothing happens if it has no such shape. */
bool pipeline_give(lane *self, size_t join, const row_writer *writer, const pairing *rows);

/* Selects the records whose keys are null, and the others. `picks` is room for both. */
void group_split_nulls(const group *records, uint16_t *picks, selection *nulls, selection *others);
