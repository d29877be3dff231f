/* Writes delimited text, whose rows the join has already copied together. */
#pragma once

#include "format/format.h"

row_encoder *text_encoder_new(const output_format *output, compression packing);
