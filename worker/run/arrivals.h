/* Takes in what other workers send. */
#pragma once

#include "worker/run/state.h"

/* A batch, or a replica's records or marks, of the current phase. */
bool arrivals_take(run_state *run, const message *arrival, failure *why);
