/* Explains inputs that were read as tagged lines, for want of --on, and have none. */
#pragma once

#include "master/input/table.h"

/* If they are tables, the reason names the columns that they share. Returns false. */
bool no_tags_fail(const table_request *request, failure *why);
