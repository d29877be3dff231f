/* What a typed output has in place of a side that has no match. */
#pragma once

#include "master/plan/columns/schema.h"

/* Appends the piece for one of the output's columns. */
void fill_render(const schema *layout, const output_format *output, size_t column, bytes *to);
