/* What the master wants to know of a plan for its messages and side files. */
#pragma once

#include "master/plan/columns/schema.h"
#include "master/plan/planner.h"

/* Fills all of the notes but the warnings. */
void notes_take(const schema *layout, plan_notes *notes);
