/* Chooses the columns that a diff compares. */
#pragma once

#include "master/plan/columns/schema.h"
#include "master/plan/planner.h"

/* Fills all but the runs' fields, and marks in the schema where runs start. Does nothing for another job. */
bool diff_compile(schema *layout, diff_plan *diff, failure *why);
/* Adds a warning for each table that has columns which the other lacks. */
void diff_warn(const schema *layout, plan_notes *notes);
