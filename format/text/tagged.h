/* Reads the lines that start with one of the tags A: and B:, as a table of two columns. */
#pragma once

#include "format/text/reader.h"

row_reader *tagged_reader_new(const reader_settings *settings);
