/* Writes rows that are JSON objects. */
#pragma once

#include "format/format.h"

row_encoder *jsonl_encoder_new(const output_format *output, compression packing);
