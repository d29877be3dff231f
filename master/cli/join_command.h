/* A whole join: opens the tables, plans, runs the job and publishes its outputs. */
#pragma once

#include "master/cli/options.h"

bool join_command(const master_options *options, failure *why);
