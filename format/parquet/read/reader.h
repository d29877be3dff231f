/* Parquet behind the format seam. */
#pragma once

#include "format/format.h"

row_reader *parquet_reader_new(const reader_settings *settings);
