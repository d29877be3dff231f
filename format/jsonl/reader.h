/* Reads JSON Lines. The text reader finds the lines, in the table's dialect, which has no quotes. */
#pragma once

#include "format/format.h"

row_reader *jsonl_reader_new(const reader_settings *settings);
