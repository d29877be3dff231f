/* Replaces each zip or tar among a table's files with the files in it, as if it were a folder. They are
 * unpacked into one temporary file: a tar can be read only from its start, but a table's files are read in
 * path order, several at once, and again after a worker is lost. */
#pragma once

#include "master/input/table_files.h"

/* Looks into the files from index `first` on: all of them, or only those that are named like archives. */
bool archives_unpack(table *input, size_t first, bool only_by_name, failure *why);
