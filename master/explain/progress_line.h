/* The text of the progress line. */
#pragma once

#include "master/explain/style.h"
#include "master/outcome.h"

/* Appends a line, with no line end, that leaves the last column free. `seconds` is the phase's age. */
void progress_line(const style *look, const progress *now, double seconds, bytes *to);
