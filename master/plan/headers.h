/* The delimited text that comes from no row: header lines, and the field that --fill stands for. */
#pragma once

#include "master/plan/columns/schema.h"

/* A table's names as a line of its own dialect, with no line end. */
bytes headers_of_table(const table *source);
/* Both are for an output that has its format. The first fills its `header`. */
bool headers_write_output(const schema *layout, output_plan *output, failure *why);
bool headers_write_fill(const schema *layout, const output_plan *output, bytes *fill, failure *why);
