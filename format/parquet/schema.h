/* A column's type as a Parquet schema has it. */
#pragma once

#include "format/parquet/parquet.h"
#include "format/parquet/thrift.h"
#include "format/value/column.h"

typedef struct {
    span name;
    column_type type; /* TYPE_NESTED for a group, or for what is repeated */
    bool is_optional;
    bool is_leaf;
    bool has_known_order; /* its statistics are in the order of `type` */
    size_t children;
} schema_element;

schema_element schema_element_read(thrift_reader *in);
void schema_element_write(bytes *out, span name, const column_type *type);

parquet_physical schema_physical(const column_type *type);
