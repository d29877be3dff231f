/* What a worker does in each phase of proto/plan/phase.h. */
#pragma once

#include "worker/run/lane.h"

/* On the service's thread, while no lane works. False if the message does not fit run->step. */
bool phases_begin(run_state *run, const begin_message *begin);
bool phases_accepts(const run_state *run, const message *task);

bool phases_do_task(lane *self, const message *task);
/* On every lane, then once. The second fails only when the run is cancelled. */
bool phases_end_lane(lane *self);
bool phases_end_run(run_state *run, ended_message *ended);
