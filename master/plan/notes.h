/* What the master wants to know of a plan for its messages and side files. */
#pragma once

#include "master/plan/planner.h"
#include "master/plan/schema.h"

/* Fills all of the notes but the warnings. */
void notes_take(const schema *layout, plan_notes *notes);
/* A table's names as a line of its own dialect, with no line end. */
bytes notes_header_line(const table *source);
