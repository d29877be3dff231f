/* Which of the result's columns the output has: --select and --drop. */
#pragma once

#include "master/plan/columns/schema.h"

/* Fills the schema's `output`, and marks what is dropped, once every join is in it. */
bool selection_apply(schema *layout, failure *why);
