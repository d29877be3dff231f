/* How the names of columns are compared. */
#pragma once

#include "common/bytes.h"

/* A name less its surrounding spaces and, if it is UTF-8, with its case folded. */
bytes column_name_fold(span name);
/* Whether two names fold to the same. */
bool column_names_alike(span a, span b);
/* False for a name that was probably read in the wrong encoding. */
bool column_name_is_text(span name);
