/* Lists of columns, as --on, --select and --columns take them. A name in double quotes may hold a comma, an
 * equals sign or a doubled quote. */
#pragma once

#include "master/cli/options.h"

/* These append, and `option` is the name for messages. */
bool column_list_parse(const char *option, const char *text, column_list *list, failure *why);
/* For --on: NAME, LEFT=RIGHT or a comparison, with commas between them. */
bool column_list_parse_keys(const char *text, join_options *join, failure *why);

/* For --select, whose entries may be NEW=OLD. */
bool column_list_parse_selected(const char *text, output_options *output, failure *why);
/* Reads the name at *at into zeroed bytes, and moves that to one of `stops` or to the end. */
bool column_list_read_name(const char **at, const char *stops, bytes *name, failure *why);
