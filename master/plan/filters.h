/* Gives each test of --where to the tables that it is meant for. */
#pragma once

#include "master/plan/columns/schema.h"

/* Fills the tests of each table of the plan. */
bool filters_compile(const schema *layout, job *plan, failure *why);

/* The tests that a folder's key may fail, known before table `index` is open. Their names point into `spec`.
 */
void filters_for_folders(const job_spec *spec, size_t index, table_request *request);
void filters_free_for_folders(table_request *request);
