/* Sets aside the files whose key=value folders fail --where, so that they are never opened. */
#pragma once

#include "master/input/table_files.h"

/* Moves them from the table's list to its `pruned`. One file always stays, to give the table its columns. */
void pruning_apply(table *input);
/* A file's own column goes before a folder of that name, which only the open table can tell. If some files
 * were set aside by such a folder, this takes its tests out of the request, and the table must be opened
 * again. */
bool pruning_withdraw(const table *input, table_request *request);
