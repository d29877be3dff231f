/* Makes the slots that hold compared values. */
#pragma once

#include "worker/map/row_sieve.h"
#include "worker/stage/context.h"

/* For the rows in the sieve. One whose value is not of the slot's kinds is rejected. */
bool ordinal_slots_fill(stage_context *context, const table_plan *table, const slot_plan *slot,
                        row_sieve *sieve, arena *made, span *slots);
