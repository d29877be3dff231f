/* Lists of columns, as --on, --select and --columns take them. A name in double quotes may hold a comma, an
 * equals sign or a doubled quote. */
#pragma once

#include "master/cli/options.h"

/* Both append, and `option` is the name for messages. */
bool column_list_parse(const char *option, const char *text, column_list *list, failure *why);
/* NAME or LEFT=RIGHT, with commas between them. */
bool column_list_parse_keys(const char *text, join_options *join, failure *why);

/* The same for --select, whose entries may be NEW=OLD. */
bool column_list_parse_selected(const char *text, output_options *output, failure *why);
/* Reads the name at *at into zeroed bytes, and moves that to one of `stops` or to the end. */
bool column_list_read_name(const char **at, const char *stops, bytes *name, failure *why);
void column_list_free(column_list *list);
