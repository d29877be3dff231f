/* Runs a planned job on a cluster. It turns messages into the scheduler's events, and its actions into
 * messages, chunks and commits. The loop never waits for a disk or a reader. */
#pragma once

#include "master/cluster/cluster.h"
#include "master/explain/explain.h"
#include "master/output/destination.h"
#include "master/plan/planner.h"
#include "master/plan/resources.h"

typedef struct {
    const job_spec *spec;
    const resources *means;
    table *const *tables;
    job *plan; /* the driver settles the rest of it */
    const plan_notes *notes;
    destination *outputs[STREAM_COUNT];
    explainer *labels;
} join_request;

/* The cluster has been reserved. Free the outcome after a failure too. */
bool driver_run(const join_request *request, cluster *team, outcome *result, failure *why);
void outcome_free(outcome *result);
