/* Describes the columns of typed tables and of a typed output, and says which keys are compared by value. */
#pragma once

#include "master/plan/columns/schema.h"

/* A string, unless it is Parquet's. */
column_type typing_type_of(const schema *layout, column_ref column);
/* How the values of two columns are told to be equal. */
key_form typing_form_of_pair(const schema *layout, column_ref left, column_ref right);
/* For a job that has its tables and its output's format, and no shapes yet. */
bool typing_describe(const schema *layout, job *plan, failure *why);
/* Once all that a job reads is known. */
void typing_mark_needed(job *plan);
