/* What the Parquet targets and their seeds share. */
#pragma once

#include "format/value/column.h"

/* The bytes that open an input of the pages' target. The rest of it is a column chunk. */
typedef struct {
    uint8_t type, codec, is_optional;
    uint8_t rows, skipped; /* in eights */
} pages_choices;

static const column_type page_types[] = {
    {TYPE_BOOL, .width = 1},
    {TYPE_INT, 4, .bits = 32},
    {TYPE_INT, 8, .bits = 64},
    {TYPE_FLOAT, .width = 8},
    {TYPE_INT96, .width = 12},
    {TYPE_STRING, .width = 0},
    {TYPE_DECIMAL, 5, .precision = 9, .is_big_endian = true},
    {TYPE_BINARY, .width = 20},
};
