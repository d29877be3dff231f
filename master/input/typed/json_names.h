/* Names the columns of a table of JSON Lines. Any line may bring a new one, so unless --columns picks them,
 * every file is read once for its names, on all threads, before the join reads it again. */
#pragma once

#include "master/input/table_files.h"

/* Lines, since no JSON holds this separator. */
static inline dialect json_lines_dialect(const input_options *options)
{
    dialect lines = dialect_of_lines(options);
    lines.separator = 1;
    return lines;
}

/* The top-level names in order of first appearance, then as hidden columns those of the request's
 * `path_names` that some line has. */
bool json_names_find(table *input, failure *why);
