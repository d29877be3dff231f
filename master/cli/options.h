/* The command line of mtjoin-master, checked and with its defaults filled in. Paths and other C strings are
 * borrowed from the arguments and the environment. */
#pragma once

#include "master/cluster/cluster.h"
#include "master/plan/job_spec.h"
#include "master/plan/resources.h"
#include "worker/service/options.h"

typedef struct {
    shared_options shared;

    job_spec job;
    bool verbose, quiet;

    resources means;
    cluster_options cluster;
} master_options;

extern const flag_program master_program;

/* Free the options after a failure too. */
bool master_options_parse(int argc, char *const *argv, master_options *options, failure *why);
void master_options_free(master_options *options);
