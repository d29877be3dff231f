/* Reads --types. */
#pragma once

#include "master/plan/job_spec.h"

/* Appends to the output's `types`. */
bool types_parse(const char *text, output_options *output, failure *why);
