/* --status: asks each worker how it is. */
#pragma once

#include "master/cli/options.h"

bool status_command(const master_options *options, failure *why);
