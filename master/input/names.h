/* How the names of columns are read, compared and written. */
#pragma once

#include "format/text/row.h"

/* A name less the white space around it, with its case folded, in NFC. */
bytes column_name_fold(span name);
/* The order of the folded names. */
int column_names_compare(span a, span b);
/* Whether two names fold to the same. */
bool column_names_alike(span a, span b);
/* False for a name that was probably read in the wrong encoding. */
bool column_name_is_text(span name);

/* Appends it as a field of a header. */
void column_name_write(const dialect *format, span name, bytes *to);
/* The value of "2" or "#2", which counts from 1. Any other text is 0. */
uint32_t column_number(span text);
