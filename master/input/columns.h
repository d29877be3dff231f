/* A table's columns, in any format: its first file's or under --union all its files', then its folders' keys,
 * then --file-column. Each file's own are lined up with them by name. */
#pragma once

#include "master/input/table_files.h"

/* Gives the table its first names, or lines up those of file `index` with them. It takes over both lists;
 * `raw_names` may be NULL. The reason for a failure names no file. */
bool columns_take_names(table *input, size_t index, bytes *names, bytes *raw_names, size_t count,
                        failure *why);
/* Adds the columns that no file holds, once the files' own are named, and gives each file its values. */
bool columns_add_constants(table *input, failure *why);
