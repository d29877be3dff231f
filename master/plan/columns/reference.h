/* Finds the column that a name in --on, --select or --drop refers to. */
#pragma once

#include "master/plan/columns/schema.h"

/* Returns the TABLE of TABLE.NAME, from 1, or 0 if there is no such prefix. */
uint32_t reference_split(const job_spec *spec, span wanted, span *name);
/* Among the columns of one table, whatever the result has. */
name_match reference_in_table(const schema *layout, size_t index, span wanted);

/* What --on calls a part of the key by which table `index` enters the chain, less a TABLE. prefix. */
span reference_own_key(const job_spec *spec, size_t index, size_t part);

/* Notes in the schema when a key was given by number. A left key is among the tables so far. */
bool reference_key(schema *layout, size_t join, side which, size_t part, column_ref *found, failure *why);

/* A column of the result so far, or of one of its tables. */
bool reference_column(const schema *layout, span wanted, column_ref *found, failure *why);
/* Whether it is a column's very name, alone or after TABLE and a dot. */
bool reference_is_exact(const schema *layout, span wanted);
/* Whether it is TABLE.*, and if so of which table. */
bool reference_is_wildcard(const schema *layout, span wanted, uint32_t *index);
/* Fails if the result has no columns of that table. */
bool reference_check_kept(const schema *layout, uint32_t index, span wanted, failure *why);
