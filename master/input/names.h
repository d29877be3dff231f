/* How a name that the user typed is compared with a column's. */
#pragma once

#include "common/bytes.h"

/* Whether two names are equal but for case (by Unicode's folding) and surrounding spaces. */
bool column_names_alike(span a, span b);
