/* What a worker does in each phase of proto/plan/phase.h. */
#pragma once

#include "worker/run/run.h"

void phases_prepare(job_run *run);
void phases_free(job_run *run);

/* On the service's thread, while no lane works. False if the message does not fit run->step. */
bool phases_begin(job_run *run, const message *begin);
bool phases_accepts(const job_run *run, const message *task);

bool phases_do_task(lane *self, const message *task);
bool phases_receive(job_run *run, const message *arrival, failure *why);
/* On every lane, then once. The second fails only when the run is cancelled. */
bool phases_end_lane(lane *self);
bool phases_end_run(job_run *run, message *ended);
