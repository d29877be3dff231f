/* Reads a delimited file as far as its first data row. */
#pragma once

#include "master/input/table_file.h"

/* The first file that is not empty gives the table its dialect. A failure is left in file->front. */
void text_start_pass(table_file *file);
