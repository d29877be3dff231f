/* Finds the column that a name in --on or --select refers to. */
#pragma once

#include "master/plan/schema.h"

/* What --on calls a part of the key by which table `index` enters the chain, less a TABLE. prefix. */
span reference_own_key(const job_spec *spec, size_t index, size_t part);

/* Notes in the schema when a key was given by number. A left key is among the tables so far. */
bool reference_key(schema *layout, size_t join, side which, size_t part, column_ref *found, failure *why);

bool reference_selected(const schema *layout, span wanted, column_ref *found, failure *why);
