/* Adds up a run's counts for the master. */
#pragma once

#include "worker/run/lane.h"

/* Once every lane has ended the last phase. It takes the run's samples. */
tally totals_take(run_state *run, const lane *lanes);
