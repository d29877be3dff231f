/* Reads --where. */
#pragma once

#include "master/plan/job_spec.h"

/* Fills all of a zeroed filter but its scope. Free it after a failure too. */
bool where_parse(const char *text, filter_option *filter, failure *why);
