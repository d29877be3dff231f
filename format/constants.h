/* A reader that wraps one of any format, and supplies the columns that a file does not hold: its folders'
 * keys, its path, and those that only other files of a union have. */
#pragma once

#include "format/format.h"

/* The inner reader sees a table without the added columns, and is never asked for one that its file lacks. */
row_reader *constants_reader_new(const reader_settings *settings,
                                 row_reader *(*open)(const reader_settings *settings));
