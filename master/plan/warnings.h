/* Signs that a command which can run does not say what its user meant. */
#pragma once

#include "master/plan/planner.h"
#include "master/plan/schema.h"

/* Adds them to the notes. */
void warnings_find(const schema *layout, table *const *tables, plan_notes *notes);
