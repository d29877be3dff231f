/* Which format a table's files have. */
#pragma once

#include "master/input/table_file.h"

enum { PARQUET_START_BYTES = 5 };

bool table_kind_is_parquet(span start);

/* Gives the table the format of its first file that is not blank, and holds later files to it. The file is at
 * the start of its text, and is moved past --skip-rows and blank lines. */
bool table_kind_settle(table_file *file);
/* For a table that has no text to tell by. */
format_kind table_kind_by_name(const table_request *request);
