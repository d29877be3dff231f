/* Every file that a job writes. They appear together at the end, and a signal removes them.
 *
 * SIGINT, SIGTERM, SIGHUP and SIGPIPE end the master by that signal, whatever it is waiting for. Workers
 * cancel the job when they find its link closed. */
#pragma once

#include "master/output/destination.h"
#include "master/plan/job_spec.h"
#include "master/plan/planner.h"

/* Call before any thread starts. `at_end` runs just before a signal ends the process. */
void outputs_guard_signals(void (*at_end)(void));
/* Does not return if a signal is ending the process. Call it before reporting a failure that one may cause.
 */
void outputs_yield_to_signal(void);

/* `streams` has STREAM_COUNT entries; those that are not wanted are NULL. */
bool outputs_open(const job_spec *spec, const job *plan, const plan_notes *notes, destination **streams,
                  failure *why);
/* `report` is written only if one was asked for. Signals are ignored from the moment that files appear. */
bool outputs_publish(const job_spec *spec, span report, failure *why);
void outputs_close(void);
