/* Reads CSV, TSV and the like. */
#pragma once

#include "format/text/reader.h"

row_reader *delimited_reader_new(const reader_settings *settings);
