/* Finds the column that a name in --on or --select refers to. */
#pragma once

#include "master/plan/schema.h"

/* What --on calls a part of the key by which table `index` enters the chain, less a TABLE. prefix. */
span reference_own_key(const master_options *options, size_t index, size_t part);

/* These two note in the schema when a key was given by number. The left one is among the tables so far. */
bool reference_left_key(schema *layout, size_t join, size_t part, column_ref *found, failure *why);
bool reference_right_key(schema *layout, size_t join, size_t part, column_ref *found, failure *why);

bool reference_selected(const schema *layout, span wanted, column_ref *found, failure *why);
