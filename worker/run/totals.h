/* Adds up a run's counts for the master. */
#pragma once

#include "worker/run/lane.h"

/* After each unit, where a later epoch might skip it: the master then keeps its counts. */
tally totals_take_unit(lane *self);
/* Once every lane has ended the last phase. It takes the run's samples. */
tally totals_take(run_state *run, const lane *lanes);
