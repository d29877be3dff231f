/* Works out what each record carries, and how each join's results are copied together. */
#pragma once

#include "master/plan/columns/schema.h"

/* Fills the tables' slots and the joins' shapes and unmatched fields, in a job that has its output plan.
 * `fill` is one field, as the output has it. */
void shapes_compile(const schema *layout, span fill, job *plan);
