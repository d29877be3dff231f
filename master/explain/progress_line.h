/* The text of the progress line. */
#pragma once

#include "master/explain/outcome.h"
#include "master/explain/style.h"

/* Appends a line, with no line end, that leaves the last column free. `seconds` is the phase's age. */
void progress_line(const style *look, const progress *now, double seconds, bytes *to);
