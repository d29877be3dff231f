/* Signs that a command does not say what its user meant: it stops where either guess could give wrong rows.
 */
#pragma once

#include "master/plan/columns/schema.h"
#include "master/plan/planner.h"

/* Also tells each join which words for no value to watch for. */
bool guesses_check(const schema *layout, job *plan, failure *why);
/* Adds to the notes what is doubtful, but loses no row. */
void guesses_warn(const schema *layout, const job *plan, plan_notes *notes);
