/* Which of a table's files workers may read for themselves, if they can reach them. */
#pragma once

#include "master/input/table_files.h"

/* A folder's many tiny files cost less to send than to describe, since the master reads each one's header
 * anyway. */
bool direct_is_worthwhile(const table *input, size_t index);
/* What a worker finds the file by, or NULL if only the master can read it. It lasts as long as the table. */
const stored_file *direct_describe(table *input, size_t index);
/* Whether there is room to describe all its files, if that many tables do likewise. */
bool direct_descriptions_fit(const table *input, size_t table_count);
